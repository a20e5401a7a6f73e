import { get } from 'node:http';
import { describe, expect, it } from 'vitest';
import type { FaultKind, LoggedCall } from '../../local/index.ts';
import { numbered, pushedText, startCloud, startReceiver, topicPath } from './support.ts';

async function startAll(pushUrl?: string) {
  const started = await startCloud();
  const subscriptions = [{ name: 'orders', topic: 'orders', pushUrl }];
  await started.cloud.provision({ topics: ['orders', 'other'], subscriptions, buckets: ['landing'] });
  return started;
}

describe('faults', () => {
  it.each<[FaultKind, number, number]>([
    ['refuse', 14, 0],
    ['drop', 14, 0],
    ['rate-limit', 8, 0],
    ['lost-answer', 14, 1],
  ])('%s fails one call with code %i and leaves %i messages', async (kind, code, kept) => {
    const { cloud, publish, pull } = await startAll();
    cloud.faults.add({ kind, service: 'pubsub', method: 'Publish', resource: 'orders', times: 1 });
    await publish('other', 'x');
    await expect(publish('orders', 'x')).rejects.toMatchObject({ code });
    expect(await pull('orders')).toHaveLength(kept);
    await publish('orders', 'x');
  });

  it('drops the connection after an upload whose answer is lost', async () => {
    const { cloud, storage } = await startAll();
    const file = storage.bucket('landing').file('a');
    cloud.faults.add({ kind: 'lost-answer', method: 'objects.insert' });
    await expect(file.save('x', { resumable: false })).rejects.toThrow(/socket hang up/);
    expect(await file.exists()).toEqual([true]);
  });

  it('hangs a call until the rule is lifted', async () => {
    const { cloud, publish } = await startAll();
    const lift = cloud.faults.add({ kind: 'hang', resource: 'orders' });
    const hung = publish('orders', 'x').catch((error) => error.code);
    await publish('other', 'x');
    expect(await Promise.race([hung, 'still waiting'])).toBe('still waiting');
    lift();
    expect(await hung).toBe(14);
  });

  it('ends an outage after its simulated time', async () => {
    const { url, requests } = await startReceiver();
    const { cloud, publish } = await startAll(url);
    const end = cloud.clock.now() + 6 * 3_600_000;
    cloud.faults.add({ kind: 'refuse', service: 'delivery', forMs: 6 * 3_600_000 });
    await publish('orders', 'x');
    await cloud.settle();
    expect(requests.map(({ time }) => time >= end)).toEqual([true]);
  });

  it('fails the same calls for the same seed', async () => {
    const { cloud } = await startAll();
    const statuses = async (seed: number) => {
      const body = JSON.stringify({ rate: 0.5, seed, kinds: ['refuse', 'rate-limit'] });
      await fetch(`${cloud.endpoints.http}/_local/faults`, { method: 'POST', body });
      const seen = [];
      for (const _ of numbered(20)) seen.push((await fetch(`${cloud.endpoints.http}/storage/v1/b/landing`)).status);
      return seen;
    };
    const first = await statuses(1);
    expect(new Set(first)).toEqual(new Set([200, 429, 503]));
    expect(await statuses(1)).toEqual(first);
    expect(await statuses(2)).not.toEqual(first);
  });

  it('repeats and reorders deliveries, but loses none', async () => {
    const { url, requests } = await startReceiver();
    const { cloud, publish } = await startAll(url);
    cloud.faults.add({ kind: 'reorder', service: 'delivery', times: 1 });
    await publish('orders', ...numbered(200));
    cloud.faults.set({
      rate: 0.3,
      seed: 1,
      kinds: ['refuse', 'drop', 'lost-answer', 'rate-limit', 'repeat', 'reorder'],
    });
    expect((await fetch(`${cloud.endpoints.http}/_local/settle`, { method: 'POST' })).status).toBe(204);
    const texts = requests.map(pushedText);
    expect(texts[0]).not.toBe('0');
    expect(texts.length).toBeGreaterThan(200);
    expect(new Set(texts)).toEqual(new Set(numbered(200)));
  });
});

describe('the ports', () => {
  it('report each call with its token and the permissions that it needs', async () => {
    const { cloud } = await startAll();
    const calls: LoggedCall[] = [];
    cloud.onCall((call) => calls.push(call));
    await fetch(`${cloud.endpoints.http}/v1/${topicPath('orders')}:publish`, {
      method: 'POST',
      headers: { authorization: 'Bearer webhook' },
      body: '{"messages":[{"data":"eA=="}]}',
    });
    const needs = [{ permission: 'pubsub.topics.publish', resource: topicPath('orders') }];
    expect(calls).toEqual([{ service: 'pubsub', method: 'Publish', token: 'webhook', needs }]);
  });

  it.each([
    ['/_local/time', {}, 200],
    ['/_local/time', { host: 'page.example' }, 403],
    ['/_local/time', { origin: 'https://page.example' }, 403],
    ['/storage/v1/b/landing/acl', {}, 400],
  ])('answer GET %s with headers %j by %i', async (path, headers, status) => {
    const { cloud } = await startAll();
    const answer = new Promise((resolve) =>
      get(cloud.endpoints.http + path, { headers }, (reply) => resolve(reply.resume().statusCode)),
    );
    expect(await answer).toBe(status);
  });

  it('say so when they are taken', async () => {
    const { cloud } = await startAll();
    await expect(startCloud({ port: Number(new URL(cloud.endpoints.http).port) })).rejects.toThrow(
      /Choose another port/,
    );
  });
});

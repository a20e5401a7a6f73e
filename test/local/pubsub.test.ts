import { PubSub } from '@google-cloud/pubsub';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import {
  authClient,
  gaps,
  noRetry,
  numbered,
  pushedText,
  startCloud,
  startReceiver,
  subscriptionPath,
  topicPath,
} from './support.ts';

async function startTopic(subscription = {}) {
  const started = await startCloud();
  await started.cloud.provision({
    topics: ['orders', 'dead'],
    subscriptions: [
      { name: 'orders', topic: 'orders', ...subscription },
      { name: 'dead', topic: 'dead' },
    ],
  });
  return started;
}

describe('publishing', () => {
  it('serves an application that sets PUBSUB_EMULATOR_HOST, from creating a topic to streaming its messages', async () => {
    const { cloud, pull } = await startCloud();
    vi.stubEnv('PUBSUB_EMULATOR_HOST', cloud.endpoints.grpc);
    onTestFinished(() => void vi.unstubAllEnvs());
    const pubsub = new PubSub({ projectId: 'local', authClient: authClient as any });
    const [topic] = await pubsub.createTopic('clicks');
    const [subscription] = await topic.createSubscription('clicks', { ackDeadlineSeconds: 30 });
    await expect(pubsub.createTopic('clicks')).rejects.toMatchObject({ code: 6 });
    expect([await topic.exists(), await pubsub.topic('other').exists()]).toEqual([[true], [false]]);
    expect((await subscription.getMetadata())[0]).toMatchObject({ topic: topicPath('clicks'), ackDeadlineSeconds: 30 });

    const seen: string[] = [];
    subscription.on('message', (message) => {
      seen.push(message.data.toString());
      message.ack();
    });
    await Promise.all(numbered(250).map((body) => topic.publishMessage({ data: Buffer.from(body) })));
    await expect.poll(() => seen.length, { timeout: 10_000 }).toBe(250);
    await subscription.close();
    await pubsub.close();
    expect(seen.sort()).toEqual(numbered(250).sort());
    cloud.clock.advance(3_600_000);
    expect(await pull('clicks')).toEqual([]);
  });

  it.each([
    ['no messages', []],
    ['an empty message', [{}]],
    ['1,001 messages', numbered(1001).map(() => ({ data: Buffer.from('x') }))],
    ['more than 10 MB', [{ data: Buffer.alloc(10_000_001) }]],
    ['101 attributes', [{ attributes: Object.fromEntries(numbered(101).map((key) => [key, 'x'])) }]],
    ['a long attribute', [{ attributes: { note: 'é'.repeat(513) } }]],
    ['a reserved attribute', [{ attributes: { google: 'x' } }]],
  ])('refuses %s', async (_, messages) => {
    const { publisher, pull } = await startTopic();
    await expect(publisher.publish({ topic: topicPath('orders'), messages })).rejects.toMatchObject({ code: 3 });
    expect(await pull('orders')).toEqual([]);
  });

  it("keeps each project's topics apart", async () => {
    const { publisher } = await startTopic();
    const request = { topic: 'projects/other/topics/orders', messages: [{ data: Buffer.from('x') }] };
    await expect(publisher.publish(request)).rejects.toMatchObject({ code: 5 });
  });

  it('takes messages over REST, and refuses data that is not base64', async () => {
    const { cloud, pull } = await startTopic();
    const post = (data: string) =>
      fetch(`${cloud.endpoints.http}/v1/${topicPath('orders')}:publish`, {
        method: 'POST',
        body: JSON.stringify({ messages: [{ data }] }),
      });
    const { messageIds }: any = await (await post('aGk=')).json();
    expect((await post('{"a":1}')).status).toBe(400);
    expect(await pull('orders')).toMatchObject([{ message: { messageId: messageIds[0], data: Buffer.from('hi') } }]);
  });
});

describe('push', () => {
  it("posts Pub/Sub's body, with no deliveryAttempt unless there is a dead-letter policy", async () => {
    const { url, requests } = await startReceiver();
    const { cloud, publisher } = await startTopic({ pushUrl: url });
    const messages = [{ data: Buffer.from('hi'), attributes: { table: 'a' } }];
    const [{ messageIds }] = await publisher.publish({ topic: topicPath('orders'), messages });
    await cloud.settle();
    const [id, time] = [messageIds![0], expect.stringMatching(/^\d{4}-.*Z$/)];
    expect(requests.map(({ body }) => JSON.parse(body))).toEqual([
      {
        message: {
          data: 'aGk=',
          attributes: { table: 'a' },
          messageId: id,
          message_id: id,
          publishTime: time,
          publish_time: time,
        },
        subscription: subscriptionPath('orders'),
      },
    ]);
  });

  it('starts with one request in publish order, and widens to a bounded window', async () => {
    const widths: number[] = [];
    let inFlight = 0;
    const { url, requests } = await startReceiver(async () => {
      widths.push(++inFlight);
      await new Promise((resolve) => setTimeout(resolve, 30));
      inFlight--;
      return 204;
    });
    const { cloud, publish } = await startTopic({ pushUrl: url });
    await publish('orders', ...numbered(600));
    await cloud.settle();
    expect([pushedText(requests[0]!), ...widths.slice(0, 2)]).toEqual(['0', 1, 1]);
    expect(Math.max(...widths)).toBeGreaterThan(4);
    expect(Math.max(...widths)).toBeLessThanOrEqual(128);
    expect(requests.map(pushedText).sort()).toEqual(numbered(600).sort());
  });

  it('backs off on any status but an acknowledgement, then forwards to the dead-letter topic', async () => {
    const { url, requests } = await startReceiver((_, count) => [203, 400, 404, 429, 500][count - 1]!);
    const { cloud, publish, pull } = await startTopic({
      pushUrl: url,
      retry: { minSeconds: 100, maxSeconds: 500 },
      deadLetter: { topic: 'dead', maxAttempts: 5 },
    });
    await publish('orders', 'poison');
    await cloud.settle();
    expect(requests.map(({ body }) => JSON.parse(body).deliveryAttempt)).toEqual([1, 2, 3, 4, 5]);
    expect(gaps(requests, 100_000)).toEqual([1, 2, 4, 5]);
    const attributes = {
      CloudPubSubDeadLetterSourceDeliveryCount: '5',
      CloudPubSubDeadLetterSourceSubscription: 'orders',
      CloudPubSubDeadLetterSourceSubscriptionProject: 'local',
      CloudPubSubDeadLetterSourceTopicPublishTime: expect.any(String),
    };
    expect(await pull('dead')).toMatchObject([{ message: { data: Buffer.from('poison'), attributes } }]);
  });

  it('says what is stuck when it cannot settle', async () => {
    const { url } = await startReceiver(() => 500);
    const { cloud, publish } = await startTopic({ pushUrl: url });
    await publish('orders', 'x');
    await expect(cloud.settle({ maxSimulatedMs: 600_000 })).rejects.toThrow(/subscriptions\/orders holds 1 .*HTTP 500/);
  });

  it.each([
    [{ ackDeadlineSeconds: 601 }, /ack deadline/],
    [{ deadLetter: { topic: 'dead', maxAttempts: 4 } }, /delivery attempts/],
    [{ pushUrl: 'ftp://127.0.0.1/' }, /delivers only to/],
  ])('refuses a subscription with %j', async (settings, message) => {
    await expect(startTopic(settings)).rejects.toThrow(message);
  });
});

describe('pull', () => {
  it('lends a message again once its deadline passes or it is given back, but not while it is extended', async () => {
    const { cloud, publish, pull, acknowledge, subscriber } = await startTopic({ ackDeadlineSeconds: 60 });
    const texts = async () => (await pull('orders')).map(({ message }) => String(message!.data));
    const extend = ({ ackId }: any, ackDeadlineSeconds: number) =>
      subscriber.modifyAckDeadline(
        { subscription: subscriptionPath('orders'), ackIds: [ackId], ackDeadlineSeconds },
        noRetry,
      );
    await publish('orders', 'done', 'extended', 'returned', 'forgotten');
    const [done, extended, returned] = await pull('orders');
    await acknowledge('orders', [done!]);
    await extend(extended, 600);
    await extend(returned, 0);
    await expect(extend(extended, 601)).rejects.toMatchObject({ code: 3 });
    expect(await texts()).toEqual(['returned']);
    cloud.clock.advance(61_000);
    expect((await texts()).sort()).toEqual(['forgotten', 'returned']);
  });

  it('returns at most 1,000 messages or 10 MB at a time', async () => {
    const { publish, pull } = await startTopic();
    await publish('orders', ...numbered(1000));
    for (const letter of 'ab') await publish('orders', letter.repeat(6_000_000));
    const counts = [await pull('orders', 5000), await pull('orders'), await pull('orders')].map(({ length }) => length);
    expect(counts).toEqual([1000, 1, 1]);
  });

  it('can come back empty despite a backlog under faults', async () => {
    const { cloud, publish, pull } = await startTopic();
    await publish('orders', 'x');
    cloud.faults.add({ kind: 'reorder', method: 'Pull' });
    expect(await pull('orders')).toEqual([]);
    cloud.clock.advance(2000);
    expect(await pull('orders')).toHaveLength(1);
  });

  it('discards a message after seven days', async () => {
    const { cloud, publish, pull } = await startTopic();
    await publish('orders', 'x');
    cloud.clock.advance(7 * 86_400_000 + 1000);
    expect(await pull('orders')).toEqual([]);
  });
});

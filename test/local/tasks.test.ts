import { describe, expect, it } from 'vitest';
import { gaps, queuePath, startCloud, startReceiver } from './support.ts';

const parent = queuePath('retry');
const HOUR_MS = 3_600_000;

async function startQueue(settings = {}, answer?: Parameters<typeof startReceiver>[0]) {
  const { url, requests } = await startReceiver(answer);
  const { cloud, tasks } = await startCloud();
  await cloud.provision({ queues: [{ name: 'retry', location: 'here', ...settings }] });
  const create = (task: any = {}) =>
    tasks.createTask({ parent, task: { ...task, httpRequest: { url: `${url}/run?a=1`, ...task.httpRequest } } });
  return { cloud, tasks, create, requests };
}

describe('Cloud Tasks', () => {
  it("delivers a task at its time, with its body and Cloud Tasks' headers", async () => {
    const { cloud, create, requests } = await startQueue();
    const seconds = Math.floor(cloud.clock.now() / 1000) + 7200;
    const headers = { 'X-Note': 'mine', 'X-CloudTasks-TaskName': 'forged' };
    await create({
      name: `${parent}/tasks/one`,
      scheduleTime: { seconds },
      httpRequest: { headers, body: Buffer.from('é') },
    });
    await cloud.settle({ forMs: HOUR_MS });
    expect(requests).toEqual([]);
    await cloud.settle();
    expect(requests).toMatchObject([{ path: '/run?a=1', body: 'é' }]);
    expect(requests[0]!.time).toBeGreaterThanOrEqual(seconds * 1000);
    expect(requests[0]!.headers).not.toHaveProperty('content-type');
    expect(requests[0]!.headers).toMatchObject({
      'x-note': 'mine',
      'user-agent': 'Google-Cloud-Tasks',
      'x-cloudtasks-queuename': 'retry',
      'x-cloudtasks-taskname': 'one',
      'x-cloudtasks-taskretrycount': '0',
      'x-cloudtasks-tasketa': String(seconds),
    });
  });

  it('backs off, leaves 5xx out of the execution count, and deletes a task that runs out of attempts', async () => {
    const settings = { maxAttempts: 5, minBackoffSeconds: 100, maxBackoffSeconds: 500 };
    const { cloud, tasks, create, requests } = await startQueue(settings, (_, count) => (count % 2 ? 500 : 404));
    await create();
    await cloud.settle();
    expect(gaps(requests, 100_000)).toEqual([1, 2, 4, 5]);
    expect(requests.map(({ headers }) => headers['x-cloudtasks-taskretrycount']).join()).toBe('0,1,2,3,4');
    expect(requests.map(({ headers }) => headers['x-cloudtasks-taskexecutioncount']).join()).toBe('0,0,1,1,2');
    expect((await tasks.getQueue({ name: parent }))[0].retryConfig).toMatchObject({ maxAttempts: 5 });
  });

  it("refuses a task's name while it waits and for a day after it ran", async () => {
    const { cloud, create, requests } = await startQueue();
    const task = {
      name: `${parent}/tasks/once`,
      scheduleTime: { seconds: Math.floor(cloud.clock.now() / 1000) + 600 },
    };
    await create(task);
    await expect(create(task)).rejects.toMatchObject({ code: 6 });
    await cloud.settle({ forMs: 23 * HOUR_MS });
    await expect(create(task)).rejects.toMatchObject({ code: 6 });
    cloud.clock.advance(2 * HOUR_MS);
    await create(task);
    await cloud.settle();
    expect(requests).toHaveLength(2);
  });

  it('runs no more tasks at once than the queue allows', async () => {
    const log: string[] = [];
    const { cloud, create } = await startQueue({ maxConcurrent: 1 }, async () => {
      log.push('start');
      await new Promise((resolve) => setTimeout(resolve, 20));
      log.push('end');
      return 200;
    });
    await Promise.all([create(), create()]);
    await cloud.settle();
    expect(log).toEqual(['start', 'end', 'start', 'end']);
  });

  it.each([
    ['over 1 MiB', { httpRequest: { body: Buffer.alloc(1 << 20) } }],
    ['more than 30 days ahead', { scheduleTime: { seconds: Math.floor(Date.now() / 1000) + 31 * 86_400 } }],
    ['with a dot in its id', { name: `${parent}/tasks/a.b` }],
    ['named for another queue', { name: `${queuePath('other')}/tasks/a` }],
    ['with a deadline under 15 seconds', { dispatchDeadline: { seconds: 14 } }],
    ['with a line end in a header', { httpRequest: { headers: { a: 'b\r\nc: d' } } }],
  ])('refuses a task %s', async (_, task) => {
    const { create } = await startQueue();
    await expect(create(task)).rejects.toMatchObject({ code: 3 });
  });

  it('knows only provisioned queues, and only the calls that it implements', async () => {
    const { tasks } = await startQueue();
    await expect(tasks.getQueue({ name: queuePath('other') })).rejects.toMatchObject({ code: 5 });
    await expect(tasks.purgeQueue({ name: parent })).rejects.toMatchObject({ code: 12 });
  });
});

describe('schedules', () => {
  it('never move the clock, and collapse missed firings into one', async () => {
    const { url, requests } = await startReceiver();
    const { cloud } = await startCloud();
    await cloud.provision({
      schedules: [{ name: 'yearly', cron: '0 3 1 7 *', timeZone: 'Asia/Tokyo', url, body: '{}' }],
    });
    await cloud.settle();
    expect(requests).toEqual([]);
    await cloud.settle({ forMs: 3 * 366 * 24 * HOUR_MS });
    expect(requests).toMatchObject([{ body: '{}', headers: { 'x-cloudscheduler-jobname': 'yearly' } }]);
    expect(await cloud.fire('yearly')).toBe(204);
    expect(requests).toHaveLength(2);
  });

  it('fire while their subscription has a backlog, through an outage of hours', async () => {
    const { cloud, publish, pull, acknowledge } = await startCloud();
    const recovery = cloud.clock.now() + 6 * HOUR_MS;
    const drained: string[] = [];
    const { url } = await startReceiver(async ({ time }) => {
      const received = await pull('clicks', 2);
      if (time < recovery || received.length === 0) return 503;
      await acknowledge('clicks', received);
      drained.push(...received.map(({ message }) => String(message!.data)));
      return 204;
    });
    await cloud.provision({
      topics: ['clicks'],
      subscriptions: [{ name: 'clicks', topic: 'clicks', ackDeadlineSeconds: 60 }],
      schedules: [{ name: 'drain', cron: '0 0 29 2 *', url, wakesFor: 'clicks' }],
    });
    await publish('clicks', ...'abcde');
    await cloud.settle();
    expect(drained.sort()).toEqual([...'abcde']);
  });

  it('refuse a bad cron line by name', async () => {
    const { cloud } = await startCloud();
    const { url } = await startReceiver();
    await expect(cloud.provision({ schedules: [{ name: 'sweep', cron: 'often', url }] })).rejects.toThrow(/"sweep"/);
  });
});

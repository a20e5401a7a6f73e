import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { Journal } from '../../local/kernel/journal.ts';
import { clientsOf, numbered, pushedText, queuePath, startCloud, startReceiver, temporaryFolder } from './support.ts';

const resources = (url: string) => ({
  topics: ['orders'],
  subscriptions: [
    { name: 'pushed', topic: 'orders', pushUrl: `${url}/push` },
    { name: 'pulled', topic: 'orders' },
  ],
  buckets: ['landing'],
  triggers: [{ bucket: 'landing', url: `${url}/file` }],
  queues: [{ name: 'retry', location: 'here', url }],
});

it('keeps all that it acknowledged through SIGKILL, and keeps a second process out until then', async () => {
  const dataDir = temporaryFolder();
  const broken = await startReceiver(() => 503);
  const program = `
    const { startLocalCloud } = await import(${JSON.stringify(new URL('../../local/index.ts', import.meta.url))});
    const cloud = await startLocalCloud({ dataDir: ${JSON.stringify(dataDir)} });
    await cloud.provision(${JSON.stringify(resources(broken.url))});
    cloud.clock.advance(86_400_000);
    console.log(JSON.stringify(cloud.endpoints));`;
  const child = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', program], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const before = clientsOf(JSON.parse((await once(child.stdout, 'data'))[0]));
  const task = { name: `${queuePath('retry')}/tasks/one`, httpRequest: { url: `${broken.url}/task` } };
  await before.publish('orders', 'a', 'b');
  await before.acknowledge('pulled', await before.pull('pulled', 1));
  await before.storage.bucket('landing').file('a').save('bytes');
  await before.tasks.createTask({ parent: queuePath('retry'), task });
  await expect(startCloud({ dataDir })).rejects.toThrow(`in use by another local cloud (process ${child.pid})`);
  child.kill('SIGKILL');
  await once(child, 'exit');

  const { cloud, pull, storage, tasks } = await startCloud({ dataDir });
  expect(cloud.clock.now()).toBeGreaterThan(Date.now() + 86_000_000);
  // Were anything delivered before provisioning, the broken receiver would keep this from settling.
  await cloud.settle({ maxSimulatedMs: 60_000 });
  const { url, requests } = await startReceiver();
  await cloud.provision(resources(url));
  await cloud.settle();
  expect(requests.map(({ path }) => path).sort()).toEqual(['/file', '/push', '/push', '/task']);
  expect(requests.filter(({ path }) => path === '/push').map(pushedText)).toEqual(['a', 'b']);
  expect(await pull('pulled')).toMatchObject([{ message: { data: Buffer.from('b') } }]);
  expect(String((await storage.bucket('landing').file('a').download())[0])).toBe('bytes');
  await expect(tasks.createTask({ parent: queuePath('retry'), task })).rejects.toMatchObject({ code: 6 });
});

it('does not count an attempt that closing cut short', async () => {
  const dataDir = temporaryFolder();
  const { url, requests } = await startReceiver((_, count) => (count === 1 ? new Promise(() => {}) : 200));
  const queues = [{ name: 'retry', location: 'here', maxAttempts: 1 }];
  const first = await startCloud({ dataDir });
  await first.cloud.provision({ queues });
  await first.tasks.createTask({ parent: queuePath('retry'), task: { httpRequest: { url } } });
  await expect.poll(() => requests.length).toBe(1);
  await expect(startCloud({ dataDir })).rejects.toThrow(/in use/);
  await first.cloud.close();
  const { cloud } = await startCloud({ dataDir });
  await cloud.provision({ queues });
  await cloud.settle();
  expect(requests).toHaveLength(2);
});

it('refuses a folder in another format', async () => {
  const dataDir = temporaryFolder();
  writeFileSync(join(dataDir, 'cloud-format'), '99');
  await expect(startCloud({ dataDir })).rejects.toThrow(/format 99/);
});

it('reclaims the space of old values, and drops a line that a kill cut short', () => {
  const path = join(temporaryFolder(), 'journal');
  const large = 'x'.repeat(3 << 20);
  const reopen = (journal: Journal<string>) => {
    journal.close();
    return new Journal<string>(path);
  };
  let journal = new Journal<string>(path);
  journal.set('tab\tand\nline', 'é');
  for (const round of numbered(12)) journal.set('large', large + round);
  expect(statSync(path).size).toBeLessThan(26 << 20);
  appendFileSync(path, '"torn"\t"hal');
  journal = reopen(journal);
  journal.set('after', 'whole');
  journal = reopen(journal);
  expect([...journal.keys()]).toEqual(['tab\tand\nline', 'large', 'after']);
  expect([journal.get('tab\tand\nline'), journal.get('large') === `${large}11`, journal.get('after')]).toEqual([
    'é',
    true,
    'whole',
  ]);
  journal.close();
});

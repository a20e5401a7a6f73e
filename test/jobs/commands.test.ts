import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { Workspace } from '../support/command.ts';

const space = new Workspace();
const sluice = (line, ...more) => space.run(...line.split(' '), ...more);

beforeAll(async () => {
  space.write('prices.csv', 'sku,price\n=bolt,2\nnut,1\n');
  const from = { table: 'prices', where: 'price > @least' };
  space.write(
    'sluice.config.mjs',
    `export default ${JSON.stringify({ routes: [{ name: 'dear', from, table: 'dear' }] })};`,
  );
  await space.dev();
  expect(await sluice('job load prices.csv --to prices --key sku --id first')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('first: query succeeded, 2 rows'),
  });
});
afterAll(() => space.close());

it('reads, exports and runs a route from the command line', async () => {
  const [read, exported, run] = await Promise.all([
    sluice('read prices --columns price,sku --where price=1 --format ndjson'),
    sluice('export prices --to out.csv --where price=2 --no-header'),
    sluice('run dear --param least:INT64=1'),
  ]);
  expect(read).toMatchObject({ status: 0, stdout: '{"price":1,"sku":"nut"}\n' });
  expect([exported.stdout, readFileSync(join(space.folder, 'out.csv'), 'utf8')]).toEqual(['out.csv\n', "'=bolt,2\n"]);
  expect(run).toMatchObject({ status: 0, stdout: '1 written, 0 rescued, 0 dead\n' });
});

it('tells a finished job, a failed one and a refused update apart by its exit status', async () => {
  const [waited, failed, refused] = await Promise.all([
    sluice('job wait first --timeout-seconds false'),
    sluice('job query', 'SELECT nothing'),
    sluice('update prices --replace --schema sku:STRING'),
  ]);
  expect(waited).toMatchObject({ status: 0, stdout: expect.stringContaining('succeeded') });
  expect(failed).toMatchObject({ status: 1, stderr: expect.stringContaining('Unrecognized name') });
  expect(refused).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('would drop column price with its data'),
  });
});

import { gunzipSync } from 'node:zlib';
import { RetryLater, UnfinishedError } from 'bq-sluice';
import { beforeAll, describe, expect, it } from 'vitest';
import { parseConfig } from '../../shared/config/config.ts';
import { readObject } from '../../shared/google/storage.ts';
import { column, range } from '../support/pipeline.ts';
import { sorted, useJobs } from './support.ts';

const local = useJobs();
const run = async (route, options?) => {
  const report = await local.pipeline.client.run({ route, ...options });
  await local.pipeline.settle();
  return report;
};
const tally = async (table) =>
  (await local.sql(`SELECT COUNT(*) AS total, COUNT(DISTINCT n) AS different FROM ${table}`))[0];

beforeAll(async () => {
  await local.numbers('numbers', 6);
  await local.numbers('many', 25_000);
});

describe('a table or query as a source', () => {
  it('goes through transforms to tables chosen row by row', async () => {
    const transform = ({ body }) => {
      if (body.n === 6) throw new Error('Six');
      return { twice: body.n * 2 };
    };
    const table = ({ body, attributes }) => `${attributes.name}_${body.n % 2}`;
    const from = { table: 'numbers', where: 'n >= @least', params: { least: 1, name: 'parity' } };
    await local.deploy({ routes: [{ name: 'split', from, table, transform }] });
    expect(await run('split', { params: { least: 2 } })).toMatchObject({
      read: 5,
      written: 4,
      dead: 1,
      resumed: false,
    });
    expect(column(await local.pipeline.rows('parity_0'), 'twice')).toEqual([4, 8]);
    expect(column(await local.pipeline.rows('parity_1'), 'twice')).toEqual([6, 10]);
    expect(await local.pipeline.deadLetters({ route: 'split' })).toMatchObject([
      { source: 'table:numbers', payload: '{"n":6}' },
    ]);
    expect((await local.jobsOf()).some(({ configuration }) => configuration.labels?.sluice_reference === 'split')).toBe(
      true,
    );
    expect(await local.leftovers()).toEqual([]);
  });

  it('keeps the types of columns that no transform changes', async () => {
    const columns = `1.0 AS f, 2 AS i, DATE '2024-01-02' AS d, b'x' AS b, JSON '{"a":1}' AS j, [TIME '01:02:03'] AS times,
      [STRUCT(DATE '2024-03-04' AS day)] AS items, CAST(NULL AS BOOL) AS unknown`;
    await local.sql(`CREATE TABLE typed AS SELECT ${columns}`);
    await local.deploy({
      routes: [
        { name: 'copy', from: { query: `SELECT *, 'x' AS secret FROM typed` }, table: 'copy', redact: ['secret'] },
      ],
    });
    await run('copy');
    const shape = (fields) =>
      Object.fromEntries(
        fields.map(({ name, type, mode, fields }) => [name, [type, mode === 'REPEATED', fields && shape(fields)]]),
      );
    expect(shape(await local.pipeline.schema('copy'))).toEqual(shape(await local.pipeline.schema('typed')));
    expect(await local.pipeline.rows('copy')).toMatchObject([
      { ...(await local.pipeline.rows('typed'))[0], _sluice_rescued: null },
    ]);
  });

  it('stages nothing that its route redacts, at any depth', async () => {
    await local.sql(`CREATE TABLE people AS SELECT 9007199254740993 AS n, TIMESTAMP '2024-01-02 03:04:05.123456' AS seen,
      'secret' AS email, [STRUCT('secret' AS email, 1 AS m)] AS friends, JSON '{"email":"secret","m":2}' AS extra`);
    let lift;
    // The run dies once its rows are fixed in files, and leaves those to be looked at.
    const filter = () => (lift ??= local.fault({ kind: 'refuse', service: 'storage', method: 'objects.insert' }));
    await local.deploy({
      routes: [{ name: 'bare', from: { table: 'people' }, table: 'bare', redact: ['**.email'], filter }],
    });
    await expect(run('bare')).rejects.toThrow();
    lift();
    const staged = (await local.leftovers()).filter((name) => name.endsWith('.gz'));
    expect(staged).toHaveLength(1);
    const { instance } = local.pipeline;
    const bytes = await readObject(instance, { bucket: instance.deployment.stagingBucket, name: staged[0] });
    expect(`${gunzipSync(bytes)}`).not.toContain('secret');

    expect(await run('bare')).toMatchObject({ read: 1, resumed: true });
    const [{ n, seen }] = await local.pipeline.rows('people');
    expect(await local.pipeline.rows('bare')).toMatchObject([{ n, seen, friends: [{ m: 1 }], extra: { m: 2 } }]);
    expect(await local.leftovers()).toEqual([]);
  });

  it('does not double its rows when it is run again after a crash', async () => {
    let isFirst = true;
    const filter = ({ index }) => {
      // The rows around this one are written, but the run dies before it can note that.
      if (index === 20_000 && isFirst)
        [isFirst, lift] = [false, local.fault({ kind: 'refuse', service: 'storage', method: 'objects.insert' })];
      return true;
    };
    let lift;
    const config = { routes: [{ name: 'crashing', from: { table: 'many' }, table: 'crashing', filter }] };
    await local.deploy(config);
    await expect(local.pipeline.client.run({ route: 'crashing' })).rejects.toThrow();
    lift();
    expect((await tally('crashing')).total).toBeGreaterThan(20_000);
    await local.sql('INSERT many VALUES (0)');
    await local.deploy(config);
    expect(await run('crashing')).toMatchObject({ read: 25_000, written: 25_000, resumed: true });
    expect(await tally('crashing')).toEqual({ total: 25_000, different: 25_000 });
    expect(await local.leftovers()).toEqual([]);
  });

  it('runs once under an id, and afresh without one', async () => {
    await local.deploy({ routes: [{ name: 'again', from: { table: 'numbers' }, table: 'again' }] });
    await expect(run('again', { id: 'monday', timeoutSeconds: 0 })).rejects.toThrow(UnfinishedError);
    await run('again', { id: 'monday' });
    expect(await run('again', { id: 'monday' })).toMatchObject({ written: 6, resumed: true });
    expect((await tally('again')).total).toBe(6);
    await run('again');
    await run('again');
    expect((await tally('again')).total).toBe(18);
  });

  it('can be run again once a failing query is mended', async () => {
    await local.deploy({ routes: [{ name: 'mended', from: { query: 'SELECT n FROM late' }, table: 'mended' }] });
    await expect(run('mended')).rejects.toThrow('Not found');
    await local.numbers('late', 2);
    expect(await run('mended')).toMatchObject({ written: 2, resumed: false });
  });

  it("runs on its schedule, with the day in the schedule's zone", async () => {
    const from = {
      query: 'SELECT @run_date AS day, @run_time AS time',
      schedule: '0 0 1 1 *',
      timeZone: 'Pacific/Kiritimati',
    };
    await local.deploy({ routes: [{ name: 'yearly', from, table: 'yearly' }] });
    await run('yearly', { time: '2025-12-31T12:00:00Z' });
    expect(await local.pipeline.cloud.fire('sluice-run-yearly')).toBe(204);
    await local.pipeline.settle();
    const [given, fired] = await local.pipeline.rows('yearly');
    expect(given).toMatchObject({ day: '2026-01-01', time: '2025-12-31T12:00:00.000000Z' });
    expect(fired.time).toBe(fired._sluice_at);
  });

  it('publishes to a topic, with retries', async () => {
    let isDown = true;
    const transform = ({ body }) => {
      if (isDown && body.n === 3) throw new RetryLater('Down');
      return { square: body.n ** 2 };
    };
    await local.deploy({
      routes: [
        { name: 'out', from: { table: 'numbers', where: 'n <= 3' }, topic: 'squares', transform },
        { name: 'in', from: { topic: 'squares' }, table: 'squares', id: 'attributes.sluice_id' },
      ],
    });
    local.fault({ kind: 'lost-answer', service: 'pubsub', times: 1 });
    expect(await local.pipeline.client.run({ route: 'out' })).toMatchObject({ written: 2, retrying: 1 });
    isDown = false;
    await local.pipeline.settle();
    expect(sorted(await local.pipeline.rows('squares'), 'square')).toEqual([1, 4, 9]);
    expect(await local.table('out')).toBeUndefined();
  });

  it('is checked with the config', () => {
    const problem = (route) =>
      expect(() => parseConfig({ routes: [{ name: 'r', from: { table: 't' }, table: 'u', ...route }] }));
    problem({ from: { table: 't', schedule: 'daily' } }).toThrow('cron line');
    problem({ from: { table: 't', colums: ['a'] } }).toThrow('Did you mean "columns"');
    problem({ table: undefined }).toThrow('routes[0].table: This is required');
    problem({ topic: 'out' }).toThrow('Remove those');
    problem({ lookups: ['rates'] }).toThrow('has no "rates"');
  });
});

describe('a backfill', () => {
  it('loads the files of a range of dates, once however often it runs', async () => {
    const from = { bucket: 'exports', match: 'old/{day}.csv' };
    await local.deploy({ routes: [] });
    for (const day of [1, 2, 3]) await local.upload(`old/2024-01-0${day}.csv`, `n,label\n${day},x\n`);
    await local.deploy({ routes: [{ name: 'old', from, table: 'old', time: 'attributes.day' }] });
    await expect(run('old', { since: '2024-01-02', until: '2024-01-03', timeoutSeconds: 0 })).rejects.toThrow(
      UnfinishedError,
    );
    expect(await run('old', { since: '2024-01-02', until: '2024-01-03' })).toMatchObject({ read: 1, resumed: true });
    expect(column(await local.pipeline.rows('old'), 'n')).toEqual([2]);
    await run('old');
    expect(sorted(await local.pipeline.rows('old'))).toEqual([1, 2, 3]);
  });
});

describe('a lookup', () => {
  const priced = (name, lookup, more = {}) =>
    local.route(
      name,
      {
        lookups: ['rates'],
        transform: ({ body, lookups }) => ({ ...body, rate: lookups.rates.get(body.code)?.rate ?? -1 }),
        ...more,
      },
      { lookups: { rates: { table: `${name}_rates`, key: ['code'], refreshSeconds: 3600, ...lookup } } },
    );
  const rates = (name, rows) =>
    local.sql(
      `CREATE OR REPLACE TABLE ${name}_rates AS SELECT * FROM UNNEST([${rows.map(([code, rate]) => `STRUCT(${code} AS code, ${rate} AS rate)`)}])`,
    );

  it('is read once for many events, and again after its refresh time', async () => {
    await rates('cached', [[1, 10]]);
    const cached = await priced('cached');
    await cached.publish([{ code: 1 }, { code: 2 }]);
    await rates('cached', [[1, 20]]);
    await cached.publish([{ code: '1' }]);
    local.pipeline.cloud.clock.advance(3600_000);
    await cached.publish([{ code: 1 }]);
    expect(column(await cached.rows(), 'rate')).toEqual([10, -1, 10, 20]);
  });

  it('holds events back while it cannot be refreshed, and never answers from stale or missing rows', async () => {
    await rates('held', [[1, 10]]);
    const held = await priced('held');
    await held.publish([{ code: 1 }]);
    await local.sql('DROP TABLE held_rates');
    local.pipeline.cloud.clock.advance(3600_000);
    await held.publish([{ code: 1 }], { settle: false });
    await local.pipeline.settle({ forMs: 60_000 });
    expect(await held.rows()).toHaveLength(1);
    expect(local.logged('lookup-failed')[0].message).toContain('held_rates');
    await rates('held', [[1, 30]]);
    await local.pipeline.settle();
    expect(column(await held.rows(), 'rate')).toEqual([10, 30]);
  });

  it.each([
    ['rows', { maxRows: 1 }, 'maxRows'],
    ['bytes', { maxMiB: 0.00001 }, 'maxMiB'],
    ['ambiguous', { key: ['rate'] }, 'the same rate'],
  ])('is refused whole rather than cut short: %s', async (name, lookup, cause) => {
    await rates(
      name,
      range(2, (code) => [code, 10]),
    );
    const route = await priced(name, lookup);
    await route.publish([{ code: 1 }], { settle: false });
    await local.pipeline.settle({ forMs: 1000 });
    expect([await route.rows(), local.logged('lookup-failed')[0].message]).toEqual([
      [],
      expect.stringContaining(cause),
    ]);
    await priced(name);
  });

  it('can be a query, and serves table and schema functions but cannot be changed', async () => {
    const query = `SELECT 'acme' AS tenant, 'eu' AS region, 'acme_eu' AS name, 'tenant:STRING,n:FLOAT64' AS columns`;
    const options = {
      lookups: ['tenants'],
      filter: ({ body, lookups }) => !body.n || Object.assign(lookups.tenants.rows[0], { name: 'other' }),
      table: ({ body, lookups }) => lookups.tenants.get(body.tenant, 'eu').name,
      schema: ({ table }, lookups) => lookups.tenants.rows.find(({ name }) => name === table).columns,
    };
    const route = await local.route('tenants', options, { lookups: { tenants: { query, key: ['tenant', 'region'] } } });
    await route.publish([
      { tenant: 'acme', n: 1 },
      { tenant: 'acme', n: 0 },
    ]);
    expect(await route.rows('acme_eu')).toMatchObject([{ n: 0 }]);
    expect(await local.pipeline.schema('acme_eu')).toMatchObject([{ name: 'tenant' }, { type: 'FLOAT64' }]);
    expect(await route.deadLetters()).toMatchObject([{ message: expect.stringContaining('read only') }]);
  });
});

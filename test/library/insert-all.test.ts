import { expect, it } from 'vitest';
import { column, numbered, offTheMap, PLACES, range, reasons, useLibrary } from './support.ts';

const local = useLibrary();
const inserter = (table, options?) => local.pipeline.client.inserter(table, options);
const INSERTS = { method: 'tabledata.insertAll' };

it('sends 500 rows to a request, or as many as rowsPerBatch says', async () => {
  const requests = local.calls(INSERTS.method);
  await inserter('batched').write(numbered(1001));
  expect(requests.count).toBe(3);
  await inserter('batched', { rowsPerBatch: 10_000 }).write(numbered(1001, 1001));
  expect(requests.count).toBe(4);
  expect(await local.numbers('batched')).toEqual(range(2002));
});

it('splits a batch that is too large for one request', async () => {
  const rows = range(3, (n) => ({ n, text: 'é'.repeat(2e6) }));
  expect(await inserter('large').write(rows)).toMatchObject({ written: 3 });
});

it.each([
  [true, [0, 1]],
  [false, [0, 0, 1, 1]],
])('retries a lost answer and a 503 with insertIds: %s', async (insertIds, expected) => {
  local.fault({ ...INSERTS, kind: 'lost-answer', times: 1 });
  local.fault({ ...INSERTS, kind: 'refuse', times: 1 });
  await inserter(`retried_${insertIds}`, { insertIds }).write(numbered(2));
  expect(await local.numbers(`retried_${insertIds}`)).toEqual(expected);
});

it("uses the caller's ids, of any length, and refuses a row that has none", async () => {
  const events = inserter('own_ids', { id: ({ key }) => key, onError: 'return' });
  const rows = [
    { n: 0, key: 'a"b' },
    { n: 1, key: `${'k'.repeat(200)}1` },
    { n: 2, key: `${'k'.repeat(200)}2` },
  ];
  await events.write(rows);
  await events.write(rows);
  expect(reasons(await events.write([{ n: 3 }]))).toEqual(['0 transform-failed']);
  expect(await local.numbers('own_ids')).toEqual([0, 1, 2]);
});

it.each([
  ['Sluice', { n: 'x' }, 'type-mismatch'],
  ['BigQuery', offTheMap(1), 'rejected'],
])('stops a batch with a row that %s refuses, unless skipInvalidRows is set', async (table, bad, reason) => {
  const rows = [{ n: 0 }, bad, { n: 2 }];
  const options = { schema: PLACES, onError: 'return', rowsPerBatch: 2 };
  expect(reasons(await inserter(table, options).write(rows))).toEqual(['0 stopped', `1 ${reason}`]);
  expect(await local.numbers(table)).toEqual([2]);
  expect(reasons(await inserter(table, { ...options, skipInvalidRows: true }).write(rows))).toEqual([`1 ${reason}`]);
  expect(await local.numbers(table)).toEqual([0, 2, 2]);
});

it('can retry the rows that were stopped', async () => {
  const options = { schema: PLACES, onError: 'return', retry: ({ reason }) => reason === 'stopped' };
  expect(reasons(await inserter('stopped', options).write([{ n: 0 }, offTheMap(1)]))).toEqual(['1 rejected']);
  expect(await local.numbers('stopped')).toEqual([0]);
});

it('drops unknown values only with ignoreUnknownValues, and never a column that is merely new', async () => {
  await expect(inserter('unknown', { schema: 'n:INT64' }).write([{ n: 0, extra: 1 }])).rejects.toThrow(
    /no field extra/,
  );
  local.fault({ kind: 'schema-lag', forMs: 60_000 });
  await inserter('unknown', {
    schema: 'n:INT64,added:BOOL',
    ignoreUnknownValues: true,
    retry: ({ reason }) => local.pipeline.cloud.clock.advance(40_000) ?? reason === 'transient',
  }).write([{ n: 1 }, { n: 2, added: true, extra: 1 }]);
  expect(column(await local.pipeline.rows('unknown'), 'added')).toEqual([null, true]);
});

it('makes tables from a template, with a fixed suffix or one for each row', async () => {
  await local.pipeline.query('CREATE TABLE ingest.logs (n INT64, site STRING) CLUSTER BY site');
  await inserter('logs', { templateSuffix: '_all' }).write([{ n: 0 }]);
  const rows = [{ n: 1, site: '_a' }, { n: 2, site: '.b' }, { n: 3, site: 'x'.repeat(1021) }, { n: 4 }];
  const result = await inserter('logs', { templateSuffix: ({ site }) => site, onError: 'return' }).write(rows);
  expect(reasons(result)).toEqual(['1 bad-destination', '2 bad-destination', '3 bad-destination']);
  expect(await local.pipeline.rows('logs_all')).toEqual([{ n: 0, site: null }]);
  expect(await local.pipeline.rows('logs_a')).toEqual([{ n: 1, site: '_a' }]);
  expect(await local.table('logs_a')).toMatchObject({ clustering: { fields: ['site'] } });
});

it('writes each row once while a fifth of all calls fail', async () => {
  const calm = local.chaos(0.2, 3);
  await inserter('chaos', { rowsPerBatch: 10 }).write(numbered(300));
  calm();
  expect(await local.numbers('chaos')).toEqual(range(300));
});

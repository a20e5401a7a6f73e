import { expect, it } from 'vitest';
import * as z from 'zod';
import { explainMessages } from '../../cli/explain-input.ts';
import { zodSource } from '../../cli/output/zod-source.ts';
import { range, usePipeline } from '../support/pipeline.ts';

const local = usePipeline();
const explain = (bodies, options = {}) =>
  explainMessages(
    local.pipeline.instance,
    bodies.map((body, index) => ({ line: index + 1, bytes: Buffer.from(JSON.stringify(body)) })),
    options,
  );

it('foretells the columns, rescues and counts of a real delivery, and writes nothing', async () => {
  const route = await local.route('foretold', { filter: ({ body }) => !body.skip });
  await route.publish([{ n: 1, tags: [1] }]);
  const bodies = [{ n: 'one', tags: [1, 'x'] }, { user: { id: 2 } }, { skip: true }, 7];
  const before = local.pipeline.counts();

  const [{ counts, tables, problems }] = await explain(bodies);

  expect(tables).toMatchObject([{ table: 'local.ingest.foretold', isNew: false, rows: 2, notes: [] }]);
  expect(tables[0].added).toEqual([
    { path: 'user', type: 'RECORD' },
    { path: 'user.id', type: 'INT64' },
  ]);
  expect(tables[0].rescued).toContainEqual({ path: 'n', count: 1 });
  expect(problems).toMatchObject([{ id: 'line 4', reason: 'invalid-json' }]);
  expect(await local.pipeline.schema('foretold')).toHaveLength(2);
  expect(await route.deadLetters()).toEqual([]);
  await route.publish(bodies.map((body) => JSON.stringify(body)));
  expect(local.pipeline.counts()).toEqual(before.add(counts));
});

it('keeps the types that early records would fix, however long the input', async () => {
  await local.route('long');
  const [{ tables }] = await explain([range(2_000, (n) => ({ n })), { n: 'late', more: true }]);
  expect(tables).toMatchObject([
    { isNew: true, added: [{ path: 'n', type: 'NUMERIC' }, { path: 'more' }], rescued: [{ path: 'n', count: 1 }] },
  ]);
  expect(await local.table('long')).toBeUndefined();
});

it('points out at-least-once delivery to a table that Sluice did not make', async () => {
  await local.pipeline.query('CREATE TABLE ingest.theirs (n INT64)');
  await local.route('theirs');
  const [{ tables, problems }] = await explain([{ n: 1 }, { other: 2 }]);
  expect(tables[0].notes.join()).toContain('at-least-once');
  expect(problems).toMatchObject([{ reason: 'unknown-field', field: 'other' }]);
});

it('sees the cap on tables without using it up', async () => {
  const route = await local.route('capped', { table: 'capped_{body.t}', maxTables: 1 });
  expect(await explain([{ t: 'a' }, { t: 'b' }])).toMatchObject([{ problems: [{ reason: 'too-many-tables' }] }]);
  await route.publish([{ t: 'b' }]);
  expect(await route.rows('capped_b')).toHaveLength(1);
});

it('says when no route would take a message', async () => {
  await local.route('picky', { from: { topic: 'picky', attributes: { kind: 'a' } } });
  expect(await explain([{}, {}])).toMatchObject([
    { route: null, counts: { dead: 2 }, problems: [{ reason: 'no-route' }] },
  ]);
});

it('prints an inferred table as zod that declares the same table and takes the same rows', async () => {
  const body = `{"id": 9007199254740993, "total": 10, "rate": 0.5, "at": "2027-01-02T03:04:05.123456+01:00", "ok": true,
    "a b": "x", "a-b": [1], "items": [{"sku": "s", "grid": [[1]]}], "huge": 1${'0'.repeat(32)}}`;
  await (await local.route('inferred')).publish([body]);
  const source = zodSource('inferred', await local.pipeline.schema('inferred', { own: true }));
  const schema = new Function('z', source.replace(/^.*export const InferredRow =/s, 'return'))(z);

  const pinned = await local.route('pinned', { schema });
  await pinned.publish([body]);

  expect(await pinned.deadLetters()).toEqual([]);
  const stored = (table) => local.pipeline.query(`SELECT * EXCEPT (_sluice_id, _sluice_at) FROM ingest.${table}`);
  const types = async (table) => (await local.pipeline.schema(table)).map(({ name, type }) => [name, type]);
  expect(await stored('pinned')).toEqual(await stored('inferred'));
  expect(await types('pinned')).toEqual(await types('inferred'));
});

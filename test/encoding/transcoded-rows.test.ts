import { expect, it } from 'vitest';
import { column, range, usePipeline } from '../support/pipeline.ts';

const local = usePipeline();

it('gives a record the same row and id whether or not its table was known', async () => {
  await local.route('known', { delivery: 'at-least-once' });
  const record = '{"n":1,"text":"caf\\u00e9","big":9007199254740993,"tags":["a",1],"at":"2024-01-02T03:04:05Z"}';
  const time = new Date(local.pipeline.cloud.clock.now());
  for (const id of ['1', '2']) await local.push('known', id, `${record}\r\n{broken\n\n${record}\n`, { time });
  const rows = await local.pipeline.rows('known');
  expect(column(rows, '_sluice_id')).toEqual(['known:1:0:0', 'known:1:2:0', 'known:2:0:0', 'known:2:2:0']);
  for (const row of rows) expect({ ...row, _sluice_id: '' }).toEqual({ ...rows[0], _sluice_id: '' });
  expect(column(await local.pipeline.deadLetters({ route: 'known' }), 'payload')).toEqual(['{broken', '{broken']);
});

it('encodes rows again if their table changes partway through a long message', async () => {
  const route = await local.route('widened', { delivery: 'at-least-once' });
  await route.publish([{ n: 0 }]);
  await route.publish([range(10_500, (n) => (n === 0 ? '{"n":0,"added":true}' : `{"n":${n}}`)).join('\n')]);
  const sql = 'SELECT COUNT(*) AS count, SUM(n) AS sum, COUNT(added) AS added FROM ingest.widened';
  expect(await local.pipeline.query(sql)).toEqual([{ count: 10_501, sum: (10_499 * 10_500) / 2, added: 1 }]);
});

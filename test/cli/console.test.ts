import { expect, it, onTestFinished, vi } from 'vitest';
import { tablesApi } from '../../cli/console/tables.ts';
import { startLocal } from '../../cli/testing.ts';

it("caps the bill of each query behind a table's latest rows", async () => {
  const pipeline = await startLocal();
  onTestFinished(() => pipeline.close());
  await pipeline.publish('events', [{ id: 1 }], { attributes: { table: 'clicks' } });
  const calls = vi.spyOn(pipeline.instance.bigquery, 'call');

  const api = tablesApi({ instance: () => pipeline.instance });
  const { latest } = await api['GET /api/table']({ query: { name: 'ingest.clicks' } });

  expect(latest.rows).toHaveLength(1);
  const queries = calls.mock.calls.filter(([, path]) => path.endsWith('/queries'));
  expect(queries.map(([, , { body }]) => Number(body.maximumBytesBilled) / 2 ** 30)).toEqual([10, 10]);
});

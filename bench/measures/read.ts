import { fileURLToPath } from 'node:url';
import { startLocal } from '../../cli/testing.ts';
import { run } from '../../test/support/run.ts';
import { expectRows, type Measure, type Sample } from '../measure.ts';
import { temporaryFile } from '../processes.ts';
import { startReplay } from '../reading/replay.ts';

const [DISTINCT_ROWS, ROWS] = [20_000, 1_000_000];
const READER = fileURLToPath(new URL('../reading/reader.ts', import.meta.url));
const ORDERS = `CREATE TABLE orders AS SELECT
  n AS id, CONCAT('customer-', CAST(MOD(n * 7919, 5000) AS STRING)) AS customer, IF(MOD(n, 3) = 0, 'Zürich', 'Lima') AS city,
  CAST(MOD(n * 37, 100000) / 100 AS NUMERIC) AS total, n / 7 AS score, MOD(n, 9) AS quantity, MOD(n, 2) = 0 AS paid,
  TIMESTAMP_MICROS(1767225600000000 + n * 86400123) AS placed, DATE_ADD(DATE '2026-01-01', INTERVAL MOD(n, 365) DAY) AS due,
  IF(MOD(n, 4) = 0, NULL, CONCAT('Leave it with the neighbour at number ', CAST(n AS STRING))) AS note
  FROM UNNEST(GENERATE_ARRAY(1, ${DISTINCT_ROWS})) AS n`;

/** A million rows of ten columns: read as objects, or exported to a file of NDJSON. */
export const read: Measure = {
  name: 'read',
  against: "`table.getRows`, or the row stream of Google's Storage Read reader",
  shapes: { 'rows-getRows': 2, 'rows-reader': 2, 'export-getRows': 2, 'export-reader': 2 },
  turns: 1,
  warmUps: 0,
  async open(shape, defer) {
    const pipeline = await startLocal({ routes: [] });
    defer(() => pipeline.close());
    await pipeline.query(ORDERS);
    const endpoints = JSON.stringify(await startReplay(pipeline.cloud.endpoints, ROWS / DISTINCT_ROWS, defer));
    const file = shape.startsWith('export') ? [temporaryFile('orders.ndjson', '', defer)] : [];
    const side = (reader: string) => async (): Promise<Sample> => {
      const env = { METADATA_SERVER_DETECTION: 'none' };
      const sample: Sample = JSON.parse(
        await run(process.execPath, ['--import', 'tsx', READER, reader, endpoints, ...file], { env }),
      );
      expectRows(sample.rows, ROWS);
      return sample;
    };
    return { ours: side('sluice'), baseline: side(shape.endsWith('getRows') ? 'getRows' : 'storageReader') };
  },
};

import { gzipSync } from 'node:zlib';
import Papa from 'papaparse';
import { startLocal } from '../../cli/testing.ts';
import { workbook } from '../../test/formats/samples.ts';
import { posted, woken } from '../loads.ts';
import { type Defer, expectRows, type Measure, type Side, timeHere } from '../measure.ts';
import { oneRoute, sluiceFunction } from '../processes.ts';
import { flat, jsonLines } from '../shapes.ts';
import { startSink } from '../sink/index.ts';

type Scenario = (times: number, defer: Defer) => Promise<Side>;

async function drained(lines: string[], options: string, defer: Defer): Promise<Side> {
  const sink = await startSink(defer);
  const launch = await sluiceFunction('drain', oneRoute({ topic: 'bench', pull: true }, options), sink, defer);
  return woken(await launch(), lines, sink);
}

/** These run the local cloud in this process, and its work is counted too. */
async function local(defer: Defer) {
  const pipeline = await startLocal();
  defer(() => pipeline.close());
  let turn = 0;
  return async (options: object = {}) => {
    const table = `bench_${turn++}`;
    const deploy = (more = {}) =>
      pipeline.deploy({ routes: [{ name: table, from: { topic: 'bench', pull: true }, table, ...options, ...more }] });
    const count = async () => Number((await pipeline.query(`SELECT COUNT(*) AS n FROM ingest.${table}`))[0]!.n);
    await deploy();
    return { pipeline, deploy, count, table };
  };
}

const ndjson = (rows: object[]): string => rows.map((row) => JSON.stringify(row)).join('\n');

/** By extension: the formats that Sluice reads itself. */
const FORMATS: Record<string, (rows: object[]) => string | Buffer> = {
  csv: (rows) => Papa.unparse(rows),
  ndjson,
  'ndjson.gz': (rows) => gzipSync(ndjson(rows)),
  json: (rows) => JSON.stringify(rows),
  xlsx: (rows) => workbook({ data: [Object.keys(rows[0]!), ...rows.map((row) => Object.values(row).map(String))] }),
};

const dropped =
  (extension: string): Scenario =>
  async (times, defer) => {
    const route = await local(defer);
    const rows = Array.from({ length: 5_000 * times }, (_, n) => flat(n));
    const content = FORMATS[extension]!(rows);
    return async () => {
      const { pipeline, count, table } = await route({ from: { bucket: 'landing' } });
      return timeHere(() =>
        pipeline
          .drop('landing', `${table}.${extension}`, content)
          .then(async () => expectRows(await count(), rows.length)),
      );
    };
  };

const SCENARIOS: Record<string, Scenario> = {
  ...Object.fromEntries(Object.keys(FORMATS).map((extension) => [`50000-row-${extension}`, dropped(extension)])),

  '500-tables': (times, defer) =>
    drained(
      jsonLines((n) => ({ ...flat(n), site: n % (50 * times) })),
      "table: 'bench_{body.site}'",
      defer,
    ),

  async '2000-columns'(times, defer) {
    const wide = (n: number) =>
      Object.fromEntries(Array.from({ length: 200 * times }, (_, at) => [`c${at}`, at % 2 ? n + at : `v${n}`]));
    const side = await drained(jsonLines(wide, 20), '', defer);
    // A row of 2,000 columns counts as ten of 200.
    return () => side().then((sample) => ({ ...sample, rows: sample.rows * times }));
  },

  async '50000-row-request'(times, defer) {
    const sink = await startSink(defer);
    const launch = await sluiceFunction('webhook', oneRoute({ webhook: 'bench', verify: 'none' }), sink, defer);
    return posted(await launch(), jsonLines(flat), sink, 5_000 * times);
  },

  async '1000-new-fields'(times, defer) {
    const route = await local(defer);
    const bodies = jsonLines((n) => ({ id: n, [`field_${Math.floor(n / 10)}`]: n }), 1_000 * times);
    return async () => {
      const { pipeline, count } = await route();
      return timeHere(() =>
        pipeline.publish('bench', bodies).then(async () => expectRows(await count(), bodies.length)),
      );
    };
  },

  async '10000-replayed'(times, defer) {
    const route = await local(defer);
    const bodies = jsonLines(flat, 1_000 * times);
    return async () => {
      const { pipeline, deploy, count, table } = await route({ schema: 'other:STRING' });
      await pipeline.publish('bench', bodies);
      await deploy({ ignoreUnknownValues: true });
      return timeHere(() =>
        pipeline.replay({ route: table }).then(async () => expectRows(await count(), bodies.length)),
      );
    };
  },

  async '10000-swept'(times, defer) {
    const route = await local(defer);
    const bodies = jsonLines(flat, 1_000 * times);
    return async () => {
      const { pipeline, deploy, count } = await route({ id: 'event_id' });
      // The second instance does not remember the first one's rows, so only the sweep can remove the repeats.
      for (let copy = 0; copy < 2; copy++) {
        await deploy();
        await pipeline.publish('bench', [bodies.join('\n')], { settle: false });
        await pipeline.settle({ forMs: 1_000 });
      }
      expectRows(await count(), 2 * bodies.length);
      return timeHere(() => pipeline.settle().then(async () => expectRows(await count(), bodies.length)));
    };
  },
};

/** A ratio near 1 or above means that cost grows no faster than the input. */
export const tenfold: Measure = {
  name: 'tenfold',
  against: 'Sluice itself, with a tenth of the input',
  shapes: Object.fromEntries(Object.keys(SCENARIOS).map((name) => [name, undefined])),
  turns: 3,
  warmUps: 1,
  open: async (shape, defer) => ({
    ours: await SCENARIOS[shape]!(10, defer),
    baseline: await SCENARIOS[shape]!(1, defer),
  }),
};

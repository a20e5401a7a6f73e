// A process that turns JSON bytes into proto rows, for a turn each time that its parent asks.
import { createRequire } from 'node:module';
import { parseConfig } from '../shared/config/config.ts';
import { Deployment } from '../shared/deployment/deployment.ts';
import { readMessage } from '../shared/pipeline/read-message.ts';
import type { Target } from '../shared/routing/destinations.ts';
import { Routes } from '../shared/routing/routes.ts';
import { TranscodedRecord } from '../shared/routing/transcoded.ts';
import { Instance } from '../shared/runtime/instance.ts';
import { expectRows, TURN_MS, timeHere } from './measure.ts';
import { handWritten, inferFields, linesOf, shapeOf } from './shapes.ts';

/** Gives how many rows came out. */
type Encoder = (bodies: Buffer[]) => number;

const [side, shape, endpoints] = process.argv.slice(2);
const lines = linesOf(shape!);

/** What the pipeline does with a message on a route with default settings, up to the point where its row is sent. */
async function ours(): Promise<Encoder> {
  const config = parseConfig({ routes: [{ name: 'bench', from: { topic: 'bench' }, table: 'bench' }] });
  const deployment = new Deployment(config, { project: 'bench', local: JSON.parse(endpoints!) });
  const route = new Instance({ config, deployment, log() {} }).get(Routes).all[0]!;
  await (route.destinations.named('bench') as Target).table.accommodate(() => ({ shape: shapeOf(lines) }));
  const envelope = { source: 'topic:bench', id: '1000000000000000', time: Date.now(), attributes: {} };
  return (bodies) => {
    let encoded = 0;
    for (const bytes of bodies) {
      const message = { envelope, bytes };
      for (const input of readMessage(message, bytes, route.shortcutFor(message)))
        if (input instanceof TranscodedRecord && input.row.rescued === 0) encoded++;
    }
    return encoded;
  };
}

function baseline(): Encoder {
  const require = createRequire(import.meta.url);
  const { descriptorOf, preparerOf } = require('./baselines/rows.cjs');
  const { JSONEncoder } = require('@google-cloud/bigquery-storage/build/src/managedwriter/encoder.js');
  const fields = handWritten(inferFields(lines));
  const encoder = new JSONEncoder({ protoDescriptor: descriptorOf(fields) });
  const prepare = preparerOf(fields);
  return (bodies) => encoder.encodeRows(bodies.map((bytes) => prepare(JSON.parse(bytes.toString())))).length;
}

const encode = side === 'ours' ? await ours() : baseline();
const bodies = lines.map((line) => Buffer.from(line));
process.on('message', async () => {
  const sample = await timeHere(() => {
    let rows = 0;
    for (const endsAt = performance.now() + TURN_MS; performance.now() < endsAt; )
      rows += expectRows(encode(bodies), bodies.length);
    return rows;
  });
  process.send!({ ...sample, peakMb: process.resourceUsage().maxRSS / 1024 });
});
process.send!('ready');

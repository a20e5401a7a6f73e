// A process that turns JSON bytes into proto rows, for a turn each time that its parent asks.
import { createRequire } from 'node:module';
import { readMessage } from '../shared/pipeline/read-message.ts';
import { encodeProto } from '../shared/streams/encode-proto.ts';
import { PendingRow } from '../shared/streams/pending-row.ts';
import { MANAGED_LABEL } from '../shared/tables/definition.ts';
import { TableState } from '../shared/tables/table-state.ts';
import { expectRows, TURN_MS, timeHere } from './measure.ts';
import { DEFAULT_RULES, handWritten, inferFields, linesOf } from './shapes.ts';

/** Gives how many rows came out. */
type Encoder = (bodies: Buffer[]) => number;

const [side, shape] = process.argv.slice(2);
const lines = linesOf(shape!);
const fields = inferFields(lines);

function ours(): Encoder {
  const table = { schema: { fields: [...fields] }, labels: { [MANAGED_LABEL]: '1' } };
  const { layout } = new TableState(table, DEFAULT_RULES, undefined);
  const envelope = { source: 'topic:bench', id: '1000000000000000', time: Date.now(), attributes: {} };
  return (bodies) => {
    let encoded = 0;
    for (const bytes of bodies) {
      for (const input of readMessage({ envelope, bytes })) {
        if (input.refusal) continue;
        const row = new PendingRow(input.body, `bench:${envelope.id}:${input.index}:0`, envelope.time, undefined);
        if (encodeProto(row, layout, true) === 0) encoded++;
      }
    }
    return encoded;
  };
}

function baseline(): Encoder {
  const require = createRequire(import.meta.url);
  const { descriptorOf, preparerOf } = require('./baselines/rows.cjs');
  const { JSONEncoder } = require('@google-cloud/bigquery-storage/build/src/managedwriter/encoder.js');
  const encoder = new JSONEncoder({ protoDescriptor: descriptorOf(handWritten(fields)) });
  const prepare = preparerOf(handWritten(fields));
  return (bodies) => encoder.encodeRows(bodies.map((bytes) => prepare(JSON.parse(bytes.toString())))).length;
}

const encode = side === 'ours' ? ours() : baseline();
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

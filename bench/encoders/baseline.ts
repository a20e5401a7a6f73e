import { JSONEncoder } from '@google-cloud/bigquery-storage/build/src/managedwriter/encoder.js';
import { descriptorOf, preparerOf } from '../baselines/rows.cjs';
import { handWritten, inferFields } from '../shapes.ts';
import { takeTurns } from './turns.ts';

await takeTurns(({ lines }) => {
  const fields = handWritten(inferFields(lines));
  const encoder = new JSONEncoder({ protoDescriptor: descriptorOf(fields) });
  const prepare = preparerOf(fields);
  return (bodies) => encoder.encodeRows(bodies.map((bytes) => prepare(JSON.parse(bytes.toString())))).length;
});

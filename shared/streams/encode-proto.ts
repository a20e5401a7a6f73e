import { Fitter } from '../encoding/fitter.ts';
import { ProtoSink } from '../encoding/proto-sink.ts';
import { LIMITS } from '../limits.ts';
import { Refusal } from '../pipeline/outcome.ts';
import type { Encode } from '../tables/fit-rows.ts';

// Encoding never waits, so one fitter serves the whole process.
const fitter = new Fitter(new ProtoSink());

/** Encodes a row for the Storage Write API, into the row's own span. */
export const encodeProto: Encode = (row, layout, mayWiden) => {
  const result = fitter.fit(row, layout, mayWiden);
  if (typeof result !== 'number') return result;
  fitter.sink.takeInto(row);
  if (row.end - row.start <= LIMITS.rowBytes || row.mayBeLoaded) return result;
  const size = `The row takes ${row.end - row.start} bytes, and a streamed row may take ${LIMITS.rowBytes}`;
  return new Refusal('too-large', `${size}. Split or trim it with a transform, then replay.`);
};

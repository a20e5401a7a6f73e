import { Counts } from './counters.ts';
import type { Envelope } from './envelope.ts';
import type { Refusal } from './outcome.ts';

/** What became of some input. Each of its rows is durable somewhere, unless its envelope is in `left`. */
export class Receipt extends Counts {
  /** The dead letters. `index` is undefined for a whole message. */
  readonly refused: { envelope: Envelope; index: number | undefined; refusal: Refusal }[] = [];
  /** With `leaveSetbacks`, the envelopes that the source must deliver again. */
  readonly left = new Set<Envelope>();
}

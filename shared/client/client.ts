import type { Instance } from '../runtime/instance.ts';
import { DeadLetters } from './dead-letters.ts';

/** The typed API, which `connect` gives. A table is named as in a route: `table`, `dataset.table` and so on. */
export class SluiceClient {
  readonly deadLetters: DeadLetters;

  /** @internal */
  constructor(private readonly instance: Instance) {
    this.deadLetters = new DeadLetters(instance);
  }

  /** Ends the connections, so that the process can exit. */
  close(): Promise<void> {
    return this.instance.close();
  }
}

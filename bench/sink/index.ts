import { fork } from 'node:child_process';
import { once } from 'node:events';
import type { Defer } from '../measure.ts';

export interface Tally {
  rows: number;
  deadLetters: number;
  /** Messages that were pulled, and of them those acknowledged. */
  pulled: number;
  acknowledged: number;
  /** From a pull's answer to its acknowledgement. */
  latencies: number[];
}

export type Command = { offer: { lines: string[]; forMs: number } } | 'tally';

export interface Sink {
  endpoints: { http: string; grpc: string };
  /** Gives every subscription an endless backlog of these messages for a time, which starts with the first pull. */
  offer(lines: string[], forMs: number): Promise<void>;
  /** What has happened since the last call. */
  tally(): Promise<Tally>;
}

/** Starts a process that stands in for Google Cloud. It counts rows, discards them, and answers each call after 20 ms. */
export async function startSink(defer: Defer): Promise<Sink> {
  const child = fork(new URL('server.ts', import.meta.url), { stdio: ['ignore', 2, 2, 'ipc'] });
  defer(() => child.kill());
  const answer = async () => (await once(child, 'message'))[0];
  const ask = (command: Command) => {
    child.send(command);
    return answer();
  };
  return {
    endpoints: await answer(),
    offer: (lines, forMs) => ask({ offer: { lines, forMs } }),
    tally: () => ask('tally'),
  };
}

import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { readBody } from '../http/body.ts';
import { MiB } from '../limits.ts';
import { Admission, type Hold, OverloadedError } from '../pipeline/admission.ts';

/** A connection's own buffer is as large, so refusing such a body would free nothing. */
const FREE_BYTES = 64 * 1024;
const UNCOUNTED: Hold = { add() {}, release() {} };
const LOOK_EVERY_MS = 20;

/** Bodies that are arriving or waiting their turn. They are counted apart, so that strangers cannot crowd out rows. */
export class Lobby extends Admission {
  protected override readonly capacity = 80 * MiB;

  /** Reads a body, and counts it until `use` is done. */
  async read<T>(request: IncomingMessage, use: (body: Buffer) => Promise<T>): Promise<T> {
    const hold = Number(request.headers['content-length']) <= FREE_BYTES ? UNCOUNTED : this.hold();
    try {
      return await use(await readBody(request, hold, { mustKeepPace: true }));
    } finally {
      hold.release();
    }
  }
}

/** Waits for room instead of shedding the load at once, because some senders never try again. */
export async function addWhenFree(hold: Hold, bytes: number, deadline: number): Promise<void> {
  for (;;) {
    try {
      return hold.add(bytes);
    } catch (error) {
      if (!(error instanceof OverloadedError) || performance.now() >= deadline) throw error;
    }
    await sleep(LOOK_EVERY_MS);
  }
}

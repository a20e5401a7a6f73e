import { randomUUID } from 'node:crypto';
import { SluiceError } from '../errors.ts';
import { createObject, deleteFolder, deleteObject, listFolder, readObject } from '../google/storage.ts';
import { Counts } from '../pipeline/counters.ts';
import type { Snapshot } from '../reads/snapshot.ts';
import { digest } from '../runtime/digest.ts';
import type { Instance } from '../runtime/instance.ts';

const VERSION = 1;
/** In the staging bucket. */
export const RUNS_PREFIX = 'runs/';

/** How far a run has come: every row before this is in a table, a retry task or a dead letter. */
export interface Mark {
  file: number;
  row: number;
  /** In a backfill, the name of the last object that was looked at. */
  after?: string;
  /** The rows read or files queued in all. */
  read: number;
  counts: Counts;
}

/**
 * What Cloud Storage remembers of a run of a route. Each record is written once and never changed, so two runners that
 * meet agree on every row's id, and at worst write repeats.
 */
export class Ledger {
  private marks = 0;

  private constructor(
    private readonly instance: Instance,
    private readonly head: string,
    /** Part of the id of each of the run's rows and jobs. */
    readonly token: string,
    readonly time: number,
    readonly isNew: boolean,
  ) {}

  /** Begins the run that `name` stands for, or finds it. */
  static async open(instance: Instance, name: string, time: number): Promise<Ledger> {
    const head = `${RUNS_PREFIX}${digest(name)}.json`;
    const proposed = { token: randomUUID(), time };
    const run = await agree(instance, head, proposed);
    return new Ledger(instance, head, run.token, run.time, run.token === proposed.token);
  }

  /** Holds what is needed only until the run ends. */
  get folder(): string {
    return `${RUNS_PREFIX}${this.token}/`;
  }

  async snapshot(take: () => Promise<Snapshot>): Promise<Snapshot> {
    const name = `${this.folder}snapshot.json`;
    return (await recall<Snapshot>(this.instance, name)) ?? agree(this.instance, name, await take());
  }

  async progress(): Promise<Mark> {
    const name = (await listFolder(this.instance, `${this.folder}mark-`)).at(-1);
    this.marks = Number(name?.match(/(\d+)\.json$/)?.[1] ?? 0);
    const mark = name === undefined ? undefined : await recall<Mark>(this.instance, name);
    return mark ?? { file: 0, row: 0, read: 0, counts: new Counts() };
  }

  /** Each mark is a new object, since one object takes only a write a second. */
  async mark(mark: Mark): Promise<void> {
    const nameOf = (number: number): string => `${this.folder}mark-${`${number}`.padStart(12, '0')}.json`;
    await agree(this.instance, nameOf(++this.marks), mark);
    if (this.marks > 1) await this.remove(nameOf(this.marks - 1));
  }

  /** The last mark, if the run has ended. */
  outcome(): Promise<Mark | undefined> {
    return recall(this.instance, `${RUNS_PREFIX}${this.token}.json`);
  }

  async end(mark: Mark): Promise<void> {
    await agree(this.instance, `${RUNS_PREFIX}${this.token}.json`, mark);
    await deleteFolder(this.instance, this.folder);
  }

  /** Frees the run's name for another run. */
  async forget(): Promise<void> {
    await this.remove(this.head);
    await deleteFolder(this.instance, `${RUNS_PREFIX}${this.token}`);
  }

  private remove(name: string): Promise<void> {
    return deleteObject(this.instance, { bucket: this.instance.deployment.stagingBucket, name });
  }
}

async function recall<Value>(instance: Instance, name: string): Promise<Value | undefined> {
  const bytes = await readObject(instance, { bucket: instance.deployment.stagingBucket, name });
  const record = bytes && JSON.parse(bytes.toString());
  if (record?.version > VERSION)
    throw new SluiceError('A later version of Sluice began this run. Finish it with that version.');
  return record?.value;
}

/** Stores a value unless there is one already, and gives whichever stands. */
async function agree<Value>(instance: Instance, name: string, value: Value): Promise<Value> {
  const bytes = Buffer.from(JSON.stringify({ version: VERSION, value }));
  if (await createObject(instance, { bucket: instance.deployment.stagingBucket, name }, bytes)) return value;
  return (await recall<Value>(instance, name)) ?? agree(instance, name, value);
}

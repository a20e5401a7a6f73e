/** What one side did in one turn. Only `rows` that were seen to arrive count. */
export interface Sample {
  rows: number;
  /** Of the process under test alone. */
  cpuMs: number;
  wallMs: number;
  p99Ms?: number;
  peakMb?: number;
}

/** One turn of one side. It throws if the rows that arrived are not the rows that were sent. */
export type Side = () => Promise<Sample>;

/** Registers what undoes a piece of set-up. It runs when the shape is done, last first. */
export type Defer = (undo: () => unknown) => void;

/** A comparison. Its ratio is the baseline's cost for a row, divided by ours. */
export interface Measure {
  name: string;
  /** What the baseline is. */
  against: string;
  /** The inputs, each with the ratio to reach, if it has one. */
  shapes: Record<string, number | undefined>;
  /** By default, CPU time. */
  cost?: 'cpuMs' | 'wallMs';
  /** How many turns of each side count, and how many come before them. By default 5 and 2. */
  turns?: number;
  warmUps?: number;
  /** Warms each side up further until it has done this many rows, or used five seconds of CPU. */
  warmUpRows?: number;
  open(shape: string, defer: Defer): Promise<{ ours: Side; baseline: Side }>;
}

/** How long a side that can run for any length of time should take for a turn. */
export const TURN_MS = 600;

export function expectRows(arrived: number, sent: number): number {
  if (arrived !== sent || sent === 0) throw new Error(`${sent} rows were sent, and ${arrived} arrived.`);
  return arrived;
}

/** Times work that this process does itself. `work` gives the number of rows. */
export async function timeHere(work: () => number | Promise<number>): Promise<Sample> {
  const [before, startedAt] = [process.cpuUsage(), performance.now()];
  const rows = await work();
  const { user, system } = process.cpuUsage(before);
  return { rows, cpuMs: (user + system) / 1000, wallMs: performance.now() - startedAt };
}

export function quantile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))]!;
}

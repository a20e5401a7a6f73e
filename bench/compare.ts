import { type Measure, quantile, type Sample, type Side } from './measure.ts';

export interface Figures {
  /** Of the measure's cost, for a row. */
  microseconds: number;
  perSecond: number;
  p99Ms?: number;
  peakMb?: number;
}

export interface Result {
  measure: string;
  shape: string;
  ratio: number;
  target?: number;
  against: string;
  ours: Figures;
  baseline: Figures;
}

const SIDES = ['baseline', 'ours'] as const;
const MOST_WARM_UP_CPU_MS = 5_000;

/** Lets the two sides take turns, so that whatever else the machine does strikes both, and gives the medians. */
export async function compare(measure: Measure, shape: string, turns = measure.turns ?? 5): Promise<Result> {
  const { name, against, cost = 'cpuMs' } = measure;
  const undoings: (() => unknown)[] = [];
  const samples = { ours: [] as Sample[], baseline: [] as Sample[] };
  try {
    const sides = await measure.open(shape, (undo) => undoings.unshift(undo));
    for (const side of SIDES) await warmUp(sides[side], measure);
    for (let turn = 0; turn < turns; turn++) for (const side of SIDES) samples[side].push(await sides[side]());
  } finally {
    for (const undo of undoings) await undo();
  }

  const figuresOf = (taken: Sample[]): Figures => {
    const median = (read: (sample: Sample) => number): number => rounded(quantile(taken.map(read), 0.5));
    const last = taken.at(-1)!;
    return {
      microseconds: median((sample) => (1000 * sample[cost]) / sample.rows),
      perSecond: median(({ rows, wallMs }) => (1000 * rows) / wallMs),
      p99Ms: last.p99Ms && median(({ p99Ms }) => p99Ms!),
      peakMb: last.peakMb && rounded(last.peakMb),
    };
  };
  const [ours, baseline] = [figuresOf(samples.ours), figuresOf(samples.baseline)];
  const ratio = rounded(baseline.microseconds / ours.microseconds);
  return { measure: name, shape, ratio, target: measure.shapes[shape], against, ours, baseline };
}

async function warmUp(side: Side, { warmUps = 2, warmUpRows = 0 }: Measure): Promise<void> {
  for (
    let [turns, rows, cpuMs] = [0, 0, 0];
    turns < warmUps || (rows < warmUpRows && cpuMs < MOST_WARM_UP_CPU_MS);
    turns++
  ) {
    const sample = await side();
    rows += sample.rows;
    cpuMs += sample.cpuMs;
  }
}

const rounded = (value: number): number => Number(value.toPrecision(3));

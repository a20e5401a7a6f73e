import type { Counts } from '../../shared/pipeline/counters.ts';
import { EXIT } from '../exit.ts';
import type { Session } from '../session/index.ts';
import { withProgress } from './progress.ts';
import { note, print } from './terminal.ts';

export function describeCounts({ written, rescued, dead, filtered, retrying }: Counts): string {
  const rare = Object.entries({ filtered, retrying }).filter(([, count]) => count > 0);
  return [...Object.entries({ written, rescued, dead }), ...rare].map(([name, count]) => `${count} ${name}`).join(', ');
}

/** Prints counts as a command's result, and sets the exit status if there are dead letters. */
export function printCounts(counts: Counts): void {
  print(describeCounts(counts));
  if (counts.dead === 0) return;
  note('See why with `sluice dead-letters list`.');
  process.exitCode = EXIT.deadLetters;
}

/** Waits, showing progress, for what a command has sent to be dealt with, and prints what became of it. */
export async function settleAndReport(session: Session): Promise<void> {
  if (!session.local) {
    note('The deployment takes it from here. Add --project to `sluice dead-letters list` to see what it refuses.');
    return;
  }
  await withProgress(async () => `So far ${describeCounts(await session.counts())}`, session.settle());
  printCounts(await session.counts());
}

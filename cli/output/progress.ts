import { onExit } from '../exit.ts';
import { note, showStatus } from './terminal.ts';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 200;
const LINE_MS = 10_000;

/**
 * Shows what `describe` says while `work` runs: on one line of a terminal, or else as a line every ten seconds.
 *
 * @example await withProgress(() => `${sent} files uploaded`, upload());
 */
export async function withProgress<T>(describe: () => string | Promise<string>, work: Promise<T>): Promise<T> {
  const { isTTY } = process.stderr;
  let frame = 0;
  let isOver = false;
  const show = async (): Promise<void> => {
    const text = await describe();
    if (isOver) return;
    if (isTTY) showStatus(`${FRAMES[frame++ % FRAMES.length]} ${text}`);
    else note(text);
  };
  // Whatever keeps progress from being known also fails the work, which reports it.
  const timer = setInterval(() => show().catch(() => {}), isTTY ? FRAME_MS : LINE_MS);
  const stop = (): void => {
    isOver = true;
    clearInterval(timer);
    showStatus('');
  };
  onExit(stop);
  return work.finally(stop);
}

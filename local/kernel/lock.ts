import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** A claim with our own process id may have been left by an earlier process, as is usual in containers. */
const heldHere = new Set<string>();

/**
 * Claims a folder and returns the function that releases it. Each process posts its claim before it looks for others,
 * so two can never both succeed, and the claim of a killed process is simply passed over.
 */
export function lockFolder(folder: string): () => void {
  const claims = join(folder, 'locks');
  const inUse = (pid: number): Error =>
    new Error(
      `${folder} is in use by another local cloud (process ${pid}). Stop it or choose another folder. If that process is something else, delete ${claims}.`,
    );
  if (heldHere.has(folder)) throw inUse(process.pid);

  const ours = join(claims, String(process.pid));
  const release = (): void => {
    heldHere.delete(folder);
    rmSync(ours, { force: true });
  };
  mkdirSync(claims, { recursive: true });
  writeFileSync(ours, '');
  heldHere.add(folder);
  for (const pid of readdirSync(claims).map(Number)) {
    if (pid === process.pid) continue;
    if (isRunning(pid)) {
      release();
      throw inUse(pid);
    }
    rmSync(join(claims, String(pid)), { force: true });
  }
  return release;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

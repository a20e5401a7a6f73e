import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const FRAMEWORK = '@google-cloud/functions-framework';
const frameworkCode = dirname(createRequire(import.meta.url).resolve(FRAMEWORK));
const loopback = fileURLToPath(new URL('loopback.cjs', import.meta.url));

/** Writes a bundle to a new temporary folder, with the framework installed beside it and nothing else. */
export function installBundle(bundle): string {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-function-'));
  for (const [name, bytes] of Object.entries(bundle)) writeFileSync(join(folder, name), bytes as Uint8Array);
  mkdirSync(join(folder, 'node_modules/@google-cloud'), { recursive: true });
  symlinkSync(join(frameworkCode, '../..'), join(folder, 'node_modules', FRAMEWORK));
  return folder;
}

export interface ProcessOptions {
  /** The entry point. */
  target: string;
  env?: Record<string, string>;
  /** As on Cloud Run, the heap gets 64 MB less, and on Linux the process is killed when it holds more. */
  memoryMb?: number;
  nodeOptions?: string[];
  /** Gets each line of output: parsed if it is JSON, or else as `{ message }`. */
  log?(entry): void;
}

/** Runs a folder under the Functions Framework's own command, on a free loopback port. */
export async function startFunction(folder: string, { target, env, memoryMb, nodeOptions = [], log }: ProcessOptions) {
  const child = fork(join(frameworkCode, 'main.js'), {
    cwd: folder,
    env: { NODE_ENV: 'production', METADATA_SERVER_DETECTION: 'none', FUNCTION_TARGET: target, ...env },
    execArgv: ['--require', loopback, ...(memoryMb ? [`--max-old-space-size=${memoryMb - 64}`] : []), ...nodeOptions],
    silent: true,
  });
  let complaints = '';
  child.stderr!.on('data', (text) => (complaints += text));
  for (const input of [child.stdout!, child.stderr!])
    createInterface({ input }).on('line', (line) =>
      log?.(line.startsWith('{"') ? JSON.parse(line) : { message: line }),
    );

  let peakMb = 0;
  const measure = (): number => {
    try {
      const [, kilobytes] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))!;
      peakMb = Number(kilobytes) / 1024;
    } catch {
      // The process has ended, or this is not Linux.
    }
    return peakMb;
  };
  const watch = memoryMb && setInterval(() => measure() > memoryMb && child.kill('SIGKILL'), 20);
  const exited = once(child, 'close').finally(() => clearInterval(watch));
  const [port] = await Promise.race([
    once(child, 'message'),
    exited.then(() => Promise.reject(new Error(`The function "${target}" did not start.\n${complaints}`))),
  ]);
  return {
    url: `http://127.0.0.1:${port}`,
    pid: child.pid!,
    exited,
    /** The most resident memory so far. */
    peakMb: measure,
    /** The CPU time used so far, in milliseconds. */
    async cpuMs(): Promise<number> {
      child.send('cpu');
      return (await once(child, 'message'))[0];
    },
    async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
      measure();
      child.kill(signal);
      await exited;
    },
  };
}

export type FunctionProcess = Awaited<ReturnType<typeof startFunction>>;

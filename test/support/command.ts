import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** An empty folder in which the built `sluice` command runs, as a user's would. */
export class Workspace {
  readonly folder: string;
  private readonly running = new Set<ReturnType<Workspace['launch']>>();

  constructor(
    private readonly env = {},
    parent = tmpdir(),
  ) {
    this.folder = mkdtempSync(join(parent, 'sluice-workspace-'));
  }

  write(name, content) {
    const path = join(this.folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return path;
  }

  /** Starts Node with these arguments. */
  launch(args, input = '') {
    const child = spawn(process.execPath, args, { cwd: this.folder, env: { ...process.env, ...this.env } });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (text) => {
        output[name] += text;
      });
    }
    if (input !== null) child.stdin.end(input);
    const done = once(child, 'close').then(([status]) => ({ status, ...output }));
    const started = { child, output, done };
    this.running.add(started);
    return started;
  }

  run(...args) {
    return this.launch([MAIN, ...args]).done;
  }

  /** Starts `sluice dev`, and waits until it is ready. */
  async dev(...args) {
    const dev = this.launch([MAIN, 'dev', '--port', '0', ...args]);
    const failure = await Promise.race([dev.done, once(dev.child.stdout, 'data').then(() => undefined)]);
    if (failure) throw new Error(`sluice dev did not start: ${failure.stderr}`);
    return { ...dev, endpoints: JSON.parse(readFileSync(join(this.folder, '.sluice/endpoints.json'), 'utf8')) };
  }

  async close() {
    for (const { child } of this.running) child.kill();
    await Promise.all([...this.running].map(({ done }) => done));
    rmSync(this.folder, { recursive: true });
  }
}

import { execFile } from 'node:child_process';

/** Runs a program and gives its standard output. A failure carries all that it printed. */
export function run(program: string, args: string[], { cwd, env = {} }: { cwd?: string; env?: object } = {}) {
  return new Promise<string>((resolve, reject) => {
    const options = { cwd, env: { ...process.env, ...env }, maxBuffer: 2 ** 28 };
    execFile(program, args, options, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout.slice(-8_000)}`)) : resolve(stdout),
    );
  });
}

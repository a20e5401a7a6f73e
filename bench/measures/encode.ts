import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { BUNDLING } from '../../cli/build/bundle.ts';
import type { Measure, Side } from '../measure.ts';
import { temporaryFile } from '../processes.ts';
import { linesOf } from '../shapes.ts';
import { startSink } from '../sink/index.ts';

const encoder = (name: string): string => fileURLToPath(new URL(`../encoders/${name}.ts`, import.meta.url));

export const encode: Measure = {
  name: 'encode',
  against: "JSON.parse and JSONWriter's encoder",
  shapes: { flat: 2, nested: 6, github: 4.5 },
  warmUps: 1,
  async open(shape, defer) {
    const setting = { lines: linesOf(shape), endpoints: (await startSink(defer)).endpoints };
    // A process for each, so that neither pays for the other's garbage or for code that was compiled for other rows.
    const side = async (child: ChildProcess): Promise<Side> => {
      const failure = once(child, 'exit').then(() => Promise.reject(new Error('An encoder stopped.')));
      const ask = async (message: object) => {
        child.send(message);
        return (await Promise.race([once(child, 'message'), failure]))[0];
      };
      defer(() => child.kill());
      await ask(setting);
      return () => ask({});
    };
    const { outputFiles } = await build({ ...BUNDLING, entryPoints: [encoder('ours')] });
    return {
      ours: await side(fork(temporaryFile('ours.mjs', outputFiles[0]!.text, defer), { execArgv: [] })),
      baseline: await side(fork(encoder('baseline'))),
    };
  },
};

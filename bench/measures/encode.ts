import { fork } from 'node:child_process';
import { once } from 'node:events';
import type { Measure, Side } from '../measure.ts';
import { startSink } from '../sink/index.ts';

export const encode: Measure = {
  name: 'encode',
  against: "JSON.parse and JSONWriter's encoder",
  shapes: { flat: 2, nested: 6, github: 4.5 },
  warmUps: 1,
  async open(shape, defer) {
    const { endpoints } = await startSink(defer);
    // A process for each, so that neither pays for the other's garbage or for code that was compiled for other rows.
    const side = async (name: string): Promise<Side> => {
      const child = fork(new URL('../encoders.ts', import.meta.url), [name, shape, JSON.stringify(endpoints)]);
      const failure = once(child, 'exit').then(() => Promise.reject(new Error(`The encoder of ${name} stopped.`)));
      const answer = async () => (await Promise.race([once(child, 'message'), failure]))[0];
      defer(() => child.kill());
      await answer();
      return () => {
        child.send('turn');
        return answer();
      };
    };
    return { ours: await side('ours'), baseline: await side('baseline') };
  },
};

import { MAIN, Workspace } from '../../test/support/command.ts';
import { expectRows, type Measure, type Side, timeHere } from '../measure.ts';
import { flat, jsonLines } from '../shapes.ts';

/** The built command with the local cloud, from its launch to its exit. */
export const command: Measure = {
  name: 'command',
  against: 'by the clock, Node with nothing to run or a tenth of the input',
  shapes: { 'start-up': undefined, 'publish-3000': undefined },
  cost: 'wallMs',
  turns: 3,
  warmUps: 0,
  async open(shape, defer) {
    const workspace = new Workspace();
    defer(() => workspace.close());
    const run = async (...args: string[]): Promise<string> => {
      const { status, stdout, stderr } = await workspace.launch(args).done;
      if (status !== 0) throw new Error(stderr);
      return stdout;
    };
    const starting =
      (...args: string[]): Side =>
      () =>
        timeHere(() => run(...args).then(() => 1));
    const publishing = (lines: number): Side => {
      const file = workspace.write(`${lines}.ndjson`, jsonLines(flat, lines).join('\n'));
      return () =>
        timeHere(async () => {
          const report = await run(MAIN, 'publish', file, '--table', 'bench');
          return expectRows(Number(/(\d+) written/.exec(report.replaceAll(',', ''))?.[1]), lines);
        });
    };
    return shape === 'start-up'
      ? { ours: starting(MAIN, 'tables'), baseline: starting('-e', '') }
      : { ours: publishing(3_000), baseline: publishing(300) };
  },
};

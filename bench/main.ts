import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { compare, type Figures, type Result } from './compare.ts';
import { CORE, WIDE } from './measures/index.ts';

const MEASURES = [...CORE, ...WIDE];
const USAGE = `Usage: npm run bench -- [MEASURE | MEASURE:SHAPE]... [--wide] [--json] [--turns N]
Measures: ${MEASURES.map(({ name, shapes }) => `\n  ${name}: ${Object.keys(shapes).join(', ')}`).join('')}`;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    wide: { type: 'boolean' },
    json: { type: 'boolean' },
    turns: { type: 'string' },
    help: { type: 'boolean' },
  },
});
const all = MEASURES.flatMap((measure) =>
  Object.keys(measure.shapes).map((shape) => ({ measure, shape, names: [measure.name, `${measure.name}:${shape}`] })),
);
const isMisused =
  positionals.some((name) => !all.some(({ names }) => names.includes(name))) || !/^[1-9]\d*$/.test(values.turns ?? '1');
if (values.help || isMisused) {
  console.error(USAGE);
  process.exit(isMisused ? 2 : 0);
}

const chosen = positionals.length > 0 ? positionals : (values.wide ? WIDE : CORE).map(({ name }) => name);
const say = values.json ? console.error : console.log;
const results: Result[] = [];
say(`Node ${process.versions.node}, ${availableParallelism()} × ${cpus()[0]?.model}. Pairs read: ours / baseline.`);
for (const { measure, shape, names } of all) {
  if (!names.some((name) => chosen.includes(name))) continue;
  if (results.at(-1)?.measure !== measure.name) {
    say(`\n${measure.name}, against ${measure.against}`);
    say(row('shape', 'ratio', 'target', 'µs a row', 'rows a second', 'p99 ms', 'peak MB'));
  }
  try {
    results.push(await compare(measure, shape, values.turns === undefined ? undefined : Number(values.turns)));
    say(describe(results.at(-1)!));
  } catch (error) {
    console.error(`${names[1]} failed:`, error);
    process.exitCode = 1;
  }
}
if (values.json) console.log(JSON.stringify(results, null, 2));

function describe({ shape, ratio, target, ours, baseline }: Result): string {
  const pair = (key: keyof Figures): string => (ours[key] ? `${ours[key]} / ${baseline[key] ?? '-'}` : '');
  const aim = target === undefined ? '' : `${target} ${ratio >= target ? 'met' : 'MISSED'}`;
  return row(shape, `${ratio}`, aim, pair('microseconds'), pair('perSecond'), pair('p99Ms'), pair('peakMb'));
}

function row(...cells: string[]): string {
  const widths = [20, 7, 13, 19, 19, 14, 0];
  return `  ${cells.map((cell, index) => cell.padEnd(widths[index]!)).join('')}`.trimEnd();
}

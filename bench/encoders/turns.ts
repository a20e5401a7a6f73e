import { once } from 'node:events';
import { expectRows, TURN_MS, timeHere } from '../measure.ts';

/** Turns JSON bytes into proto rows, and gives how many came out. */
export type Encoder = (bodies: Buffer[]) => number;

export interface Setting {
  lines: string[];
  endpoints: { http: string; grpc: string };
}

/** Makes this process one side of the `encode` measure: it gets its setting, and then a request for each turn. */
export async function takeTurns(open: (setting: Setting) => Encoder | Promise<Encoder>): Promise<void> {
  const [setting] = (await once(process, 'message')) as [Setting];
  const encode = await open(setting);
  const bodies = setting.lines.map((line) => Buffer.from(line));
  process.on('message', async () => {
    const sample = await timeHere(() => {
      let rows = 0;
      for (const endsAt = performance.now() + TURN_MS; performance.now() < endsAt; )
        rows += expectRows(encode(bodies), bodies.length);
      return rows;
    });
    process.send!({ ...sample, peakMb: process.resourceUsage().maxRSS / 1024 });
  });
  process.send!('ready');
}

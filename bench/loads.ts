import { once } from 'node:events';
import { Agent, type OutgoingHttpHeaders, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FunctionProcess } from '../test/support/function-process.ts';
import { expectRows, quantile, type Side, TURN_MS } from './measure.ts';
import type { Sink } from './sink/index.ts';

/** Requests that carry rows. */
export interface Load {
  path: string;
  headers: OutgoingHttpHeaders;
  inFlight: number;
  rowsEach: number;
  body(): string | Buffer;
}

const BULK_ROWS = 5_000;
/** Cloud Run takes 32 MB in a request. */
const BULK_BYTES = 25_000_000;
let messageId = 10 ** 15;

/** One message a request, as a push subscription sends them through Google's front end. */
export function pushes(lines: readonly string[]): Load {
  const data = lines.map((line) => Buffer.from(line).toString('base64'));
  return {
    path: '/',
    headers: {
      'content-type': 'application/json',
      authorization: `Bearer ${'x'.repeat(800)}`,
      'user-agent': 'APIs-Google; (+https://developers.google.com/webmasters/APIs-Google.html)',
      'x-cloud-trace-context': '105445aa7843bc8bf206b12000100000/1;o=0',
      'x-forwarded-proto': 'https',
    },
    inFlight: 200,
    rowsEach: 1,
    body() {
      const [id, time] = [messageId++, new Date().toISOString()];
      const about = `"messageId":"${id}","message_id":"${id}","publishTime":"${time}","publish_time":"${time}"`;
      return `{"message":{"data":"${data[id % data.length]}",${about}},"subscription":"projects/bench/subscriptions/sluice-from-bench","deliveryAttempt":1}`;
    },
  };
}

/** NDJSON of 5,000 rows, or of as many as a request can hold. */
export function bulks(lines: readonly string[], rows = BULK_ROWS): Load {
  const rowsEach = Math.min(rows, Math.floor(BULK_BYTES / (lines.join('\n').length / lines.length)));
  const body = Buffer.from(Array.from({ length: rowsEach }, (_, n) => lines[n % lines.length]).join('\n'));
  return {
    path: '/bench',
    headers: { 'content-type': 'application/x-ndjson' },
    inFlight: 1,
    rowsEach,
    body: () => body,
  };
}

export async function post(url: string, headers: OutgoingHttpHeaders, body: string | Buffer, agent?: Agent) {
  const [response] = await once(request(url, { method: 'POST', headers, agent }).end(body), 'response');
  await once(response.resume(), 'end');
  if (response.statusCode >= 300) throw new Error(`The function answered ${response.statusCode}.`);
}

/** Keeps a function under a load for a turn. */
export function requested(
  subject: FunctionProcess,
  { path, headers, inFlight, rowsEach, body }: Load,
  sink: Sink,
): Side {
  const agent = new Agent({ keepAlive: true, timeout: 4_000 });
  return timed(subject, async () => {
    const endsAt = performance.now() + TURN_MS;
    const latencies: number[] = [];
    const sender = async (): Promise<void> => {
      for (let sentAt = performance.now(); sentAt < endsAt; sentAt = performance.now()) {
        await post(subject.url + path, headers, body(), agent);
        latencies.push(performance.now() - sentAt);
      }
    };
    await Promise.all(Array.from({ length: inFlight }, sender));
    return { rows: expectRows((await sink.tally()).rows, latencies.length * rowsEach), latencies };
  });
}

/** Sends NDJSON to Sluice's webhook, once its table is made. Rows that waited that long might go to Cloud Tasks. */
export async function posted(subject: FunctionProcess, lines: string[], sink: Sink, rows?: number): Promise<Side> {
  const { path, headers, body } = bulks(lines, lines.length);
  await post(subject.url + path, headers, body());
  for (let tries = 0; tries < 100 && (await sink.tally()).rows === 0; tries++) await sleep(100);
  await sleep(100);
  return requested(subject, bulks(lines, rows), sink);
}

/** Wakes a function that pulls, with a backlog that lasts a turn. A share `bad` of the lines must become dead letters. */
export function woken(subject: FunctionProcess, lines: string[], sink: Sink, bad = 0): Side {
  const drain = timed(subject, async () => {
    await post(subject.url, { 'content-type': 'application/json' }, '{"topic":"bench"}', new Agent());
    const { rows, deadLetters, pulled, acknowledged, latencies } = await sink.tally();
    expectRows(acknowledged, pulled);
    expectRows(rows, pulled * (1 - bad));
    return { rows: expectRows(rows + deadLetters, pulled), latencies };
  });
  return async () => {
    await sink.offer(lines, TURN_MS);
    return drain();
  };
}

function timed(subject: FunctionProcess, turn: () => Promise<{ rows: number; latencies: number[] }>): Side {
  return async () => {
    const [cpuBefore, startedAt] = [await subject.cpuMs(), performance.now()];
    const { rows, latencies } = await turn();
    const wallMs = performance.now() - startedAt;
    const cpuMs = (await subject.cpuMs()) - cpuBefore;
    return { rows, cpuMs, wallMs, p99Ms: quantile(latencies, 0.99), peakMb: subject.peakMb() };
  };
}

import { once } from 'node:events';
import { type IncomingMessage, request as overHttp } from 'node:http';
import { request as overHttps } from 'node:https';
import { messageOf } from '../errors.ts';
import { MINUTE } from '../runtime/durations.ts';
import type { Instance } from '../runtime/instance.ts';
import { GoogleError } from './failures.ts';

export interface StorageCall {
  method?: string;
  /** From the origin on, with its query. */
  path: string;
  headers?: Record<string, string>;
  body?: readonly Buffer[];
  /** How long the connection may be silent. */
  timeoutMs?: number;
}

export function objectPath({ bucket, name }: { bucket: string; name: string }): string {
  return `/storage/v1/b/${bucket}/o/${encodeURIComponent(name)}`;
}

/**
 * Makes one call to Cloud Storage's JSON API, and throws `GoogleError` if it fails. The calls that every file needs go
 * this way: Google's client takes several times the CPU, and a download that it leaves unfinished closes all its sockets.
 */
export async function callStorage({ access }: Instance, call: StorageCall): Promise<IncomingMessage> {
  const { method, path, body = [], timeoutMs = MINUTE } = call;
  const headers = {
    ...Object.fromEntries(await (await access.auth()).getRequestHeaders()),
    ...call.headers,
    'user-agent': access.userAgent,
    'content-length': body.reduce((sum, { length }) => sum + length, 0),
  };
  const send = access.local ? overHttp : overHttps;
  const request = send(access.local?.http ?? 'https://storage.googleapis.com', {
    method,
    path,
    headers,
    timeout: timeoutMs,
  });
  request.on('timeout', () => request.destroy(new Error('The connection fell silent.')));
  // Once there is a response, that reports a broken connection too.
  request.on('error', () => {});
  request.cork();
  for (const bytes of body) request.write(bytes);
  const [response] = (await once(request.end(), 'response').catch((error) => {
    throw new GoogleError(`Cloud Storage did not answer: ${messageOf(error)}`, undefined);
  })) as [IncomingMessage];
  if (response.statusCode! < 300) return response;
  const text = (await bodyOf(response)).toString();
  const message = /"message":\s*"(.*?)(?<!\\)"/.exec(text)?.[1] ?? text.slice(0, 200);
  throw new GoogleError(`Cloud Storage answered ${response.statusCode}: ${message}`, response.statusCode);
}

export async function bodyOf(chunks: AsyncIterable<Buffer>): Promise<Buffer> {
  const all: Buffer[] = [];
  for await (const chunk of chunks) all.push(chunk);
  return all.length === 1 ? all[0]! : Buffer.concat(all);
}

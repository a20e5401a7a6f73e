import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { get as getHttp, type IncomingMessage } from 'node:http';
import { get as getHttps } from 'node:https';
import { MINUTE } from '../runtime/durations.ts';
import type { Instance } from '../runtime/instance.ts';
import { GoogleError } from './failures.ts';
import { insist } from './insist.ts';
import { type ObjectAddress, objectUri } from './storage.ts';

const SILENT_FOR_MS = 2 * MINUTE;

/**
 * Streams one generation of an object as it is stored, and throws at the end if the checksum differs.
 * Google's client cannot be used: a download that is left unfinished closes the sockets of all its other calls.
 */
export async function* downloadObject(
  instance: Instance,
  address: ObjectAddress & { generation: string },
): AsyncGenerator<Buffer> {
  const response = await insist(() => request(instance, address));
  try {
    const hashes = `${response.headers['x-goog-hash']}`;
    const md5 = /md5=([^,\s]+)/.exec(hashes)?.[1];
    // An object that was uploaded in parts has only a CRC32C, which is slower to work out.
    const hash = md5 ? createHash('md5') : new (await import('@google-cloud/storage')).CRC32C();
    for await (const chunk of response) {
      hash.update(chunk);
      yield chunk;
    }
    if (!hashes.includes(`=${'digest' in hash ? hash.digest('base64') : hash.toString()}`))
      throw new GoogleError(`${objectUri(address)} was damaged on its way from Cloud Storage.`, undefined);
  } finally {
    response.destroy();
  }
}

async function request(
  { access }: Instance,
  { bucket, name, generation }: ObjectAddress & { generation: string },
): Promise<IncomingMessage> {
  const origin = access.local?.http ?? 'https://storage.googleapis.com';
  const url = `${origin}/storage/v1/b/${bucket}/o/${encodeURIComponent(name)}?alt=media&generation=${generation}`;
  const credentials = Object.fromEntries(await (await access.auth()).getRequestHeaders());
  const headers = { ...credentials, 'user-agent': access.userAgent, 'accept-encoding': 'gzip' };
  const call = (access.local ? getHttp : getHttps)(url, { headers, timeout: SILENT_FOR_MS });
  call.on('timeout', () => call.destroy(new GoogleError('Cloud Storage did not answer.', undefined)));
  // Once there is a response, that reports a broken connection too.
  call.on('error', () => {});
  const [response] = (await once(call, 'response')) as [IncomingMessage];
  if (response.statusCode === 200) return response;
  response.destroy();
  throw new GoogleError(
    `Cloud Storage answered ${response.statusCode} for gs://${bucket}/${name}.`,
    response.statusCode,
  );
}

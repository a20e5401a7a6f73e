import { randomUUID } from 'node:crypto';
import { open, rename, rm } from 'node:fs/promises';
import type { Writable } from 'node:stream';
import { ConfigError } from '../errors.ts';
import { parseObjectUri, storageOf } from '../google/storage.ts';
import { Leftovers } from '../jobs/temporary.ts';
import type { Instance } from '../runtime/instance.ts';

export const isInBucket = (path: string): boolean => path.startsWith('gs://');

/** Has `write` fill a file or an object, which appears only once it is whole. */
export async function writeWhole(
  instance: Instance,
  to: string,
  write: (sink: Writable) => Promise<void>,
): Promise<void> {
  if (isInBucket(to)) {
    const { bucket, name } = parseObjectUri(to);
    // The client's default checksum is computed in JavaScript.
    return write((await storageOf(instance)).bucket(bucket).file(name).createWriteStream({ validation: 'md5' }));
  }
  const partial = `${to}.${randomUUID().slice(0, 8)}.partial`;
  const file = await open(partial, 'wx').catch((cause) => {
    const problem = cause.code === 'ENOENT' ? 'Its folder does not exist.' : `The system says ${cause.code}.`;
    throw new ConfigError(`Cannot write ${to}. ${problem}`, { cause });
  });
  const discard = instance.get(Leftovers).track(() => rm(partial, { force: true }));
  try {
    await write(file.createWriteStream());
    await rename(partial, to);
  } finally {
    await file.close();
    await discard();
  }
}

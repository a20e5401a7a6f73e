import type { Storage } from '@google-cloud/storage';
import type { Instance } from '../runtime/instance.ts';
import { ignore } from './failures.ts';
import { insist } from './insist.ts';

async function openStorage({ access }: Instance): Promise<Storage> {
  const { Storage } = await import('@google-cloud/storage');
  const auth = await access.auth();
  // Storage's older auth library reads headers as a plain object, and would silently send none from a `Headers`.
  const authClient = {
    getRequestHeaders: async () => Object.fromEntries(await auth.getRequestHeaders()),
    request: requestWith(auth),
  };
  return new Storage({
    projectId: access.project,
    authClient: authClient as never,
    userAgent: access.userAgent,
    timeout: 60_000,
    // The client's own retries wait for seconds; `insist` and tasks do that job.
    retryOptions: { autoRetry: false },
    ...(access.local && { apiEndpoint: access.local.http, useAuthWithCustomEndpoint: true }),
  });
}

/** Resumable uploads go through the auth client, and read the reply's headers as a plain object too. */
function requestWith(auth: Awaited<ReturnType<Instance['access']['auth']>>): (options: object) => Promise<object> {
  return async (options) => {
    const { status, statusText, data, config, headers } = await auth.request(options);
    return { status, statusText, data, config, headers: Object.fromEntries(headers) };
  };
}

/** Google's client, loaded on first use. */
export function storageOf(instance: Instance): Promise<Storage> {
  return instance.once(openStorage);
}

export interface ObjectAddress {
  bucket: string;
  name: string;
}

export function parseObjectUri(uri: string): ObjectAddress {
  const [, bucket = '', name = ''] = /^gs:\/\/([^/]+)\/?(.*)$/s.exec(uri) ?? [];
  return { bucket, name };
}

export function objectUri({ bucket, name }: ObjectAddress): string {
  return `gs://${bucket}/${name}`;
}

/** Returns false, and changes nothing, if the object exists. That may be this very call's work, if its first answer was lost. */
export async function createObject(
  instance: Instance,
  { bucket, name }: ObjectAddress,
  bytes: Buffer,
  metadata?: Record<string, string>,
): Promise<boolean> {
  const file = (await storageOf(instance)).bucket(bucket).file(name);
  const save = (): Promise<void> =>
    file.save(bytes, {
      resumable: false,
      validation: 'md5',
      metadata: { metadata },
      preconditionOpts: { ifGenerationMatch: 0 },
    });
  return (await insist(save).then(() => true, ignore('stale'))) ?? false;
}

/** Undefined if there is no such object. */
export async function readObject(instance: Instance, { bucket, name }: ObjectAddress): Promise<Buffer | undefined> {
  const file = (await storageOf(instance)).bucket(bucket).file(name);
  return (await insist(() => file.download({ validation: 'md5' })).catch(ignore('not-found')))?.[0];
}

export async function deleteObject(instance: Instance, { bucket, name }: ObjectAddress): Promise<void> {
  const file = (await storageOf(instance)).bucket(bucket).file(name);
  await insist(() => file.delete()).catch(ignore('not-found'));
}

/** The names of the objects in a folder of the staging bucket, in order. */
export async function listFolder(instance: Instance, prefix: string): Promise<string[]> {
  const bucket = (await storageOf(instance)).bucket(instance.deployment.stagingBucket);
  return (await insist(() => bucket.getFiles({ prefix })))[0].map(({ name }) => name);
}

/** Empties a folder of the staging bucket. */
export async function deleteFolder(instance: Instance, prefix: string): Promise<void> {
  for (const name of await listFolder(instance, prefix))
    await deleteObject(instance, { bucket: instance.deployment.stagingBucket, name });
}

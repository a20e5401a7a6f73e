import type { StoredObject } from '../kernel/object-store.ts';

/** The name of a bucket or an object in IAM. */
export function iamName(bucket: string, name?: string): string {
  return `projects/_/buckets/${bucket}${name === undefined ? '' : `/objects/${name}`}`;
}

export function etagOf({ generation, metageneration }: StoredObject): string {
  return Buffer.from(`${generation}/${metageneration}`).toString('base64');
}

/** An object as replies and events show it. */
export function toResource(object: StoredObject): object {
  const id = `${object.bucket}/${object.name}/${object.generation}`;
  return { kind: 'storage#object', id, ...object, storageClass: 'STANDARD', etag: etagOf(object) };
}

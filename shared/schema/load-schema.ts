import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { ConfigError, messageOf } from '../errors.ts';
import { parseObjectUri, readObject } from '../google/storage.ts';
import type { Instance } from '../runtime/instance.ts';
import { type DeclaredSchema, declareSchema, isSchemaFile, type SchemaSpec } from './declared.ts';

/** Reads any `SchemaSpec`. Throws `ConfigError` for a file that is missing or wrong. */
export async function loadSchema(instance: Instance, spec: SchemaSpec): Promise<DeclaredSchema> {
  if (!isSchemaFile(spec)) return declareSchema(spec);
  const stored = spec.startsWith('gs://') ? ((await readObject(instance, parseObjectUri(spec))) ?? null) : undefined;
  try {
    if (stored === null) throw new Error('There is no such object');
    const bytes = stored ?? (await readFile(resolve(instance.deployment.root, spec)));
    return declareSchema(JSON.parse(new TextDecoder().decode(bytes)));
  } catch (error) {
    throw new ConfigError(`Cannot use the schema file ${spec}. ${messageOf(error)}`);
  }
}

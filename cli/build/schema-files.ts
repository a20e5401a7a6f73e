import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Config } from '../../shared/config/config.ts';
import { isSchemaFile } from '../../shared/schema/declared.ts';
import { declareSchemaFile } from '../../shared/schema/load-schema.ts';

/** Every schema file that a config names, on disk or in Cloud Storage. */
export function schemaFilesOf(part: object): string[] {
  return Object.entries(part).flatMap(([key, value]) => {
    if (key === 'schema') return isSchemaFile(value) ? [value] : [];
    return Array.isArray(value) || value?.constructor === Object ? schemaFilesOf(value) : [];
  });
}

/** The text of those on disk, by their paths in the config. Throws `ConfigError` for one that is missing or wrong. */
export async function readSchemaFiles(config: Config, root: string): Promise<Record<string, string>> {
  const texts: Record<string, string> = {};
  for (const path of schemaFilesOf(config).filter((spec) => !spec.startsWith('gs://')))
    await declareSchemaFile(path, async () => {
      texts[path] = new TextDecoder().decode(await readFile(resolve(root, path)));
      return texts[path];
    });
  return texts;
}

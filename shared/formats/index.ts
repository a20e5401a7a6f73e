import { Readable } from 'node:stream';
import { MiB } from '../limits.ts';
import { checkSize, FILE_LIMITS } from './limits.ts';
import type { FormatOptions, SourceFormat } from './options.ts';
import { FileRefusal } from './refusal.ts';
import { readText } from './text.ts';
import type { FileReader, SourceFile } from './types.ts';

export { FileRefusal } from './refusal.ts';
export { readText } from './text.ts';
export type * from './types.ts';

const EXTENSIONS: [RegExp, SourceFormat][] = [
  [/\.(?:csv|tsv|tab|psv|txt)(?:\.gz|\.gzip)?$/i, 'CSV'],
  [/\.(?:ndjson|jsonl)(?:\.gz|\.gzip)?$/i, 'NEWLINE_DELIMITED_JSON'],
  [/\.json(?:\.gz|\.gzip)?$/i, 'JSON'],
  [/\.xls[xm]$/i, 'XLSX'],
  [/\.(?:parquet|parq)$/i, 'PARQUET'],
  [/\.avro$/i, 'AVRO'],
  [/\.orc$/i, 'ORC'],
];
/** A file up to this size is downloaded once for all its passes. */
const HELD_BYTES = 4 * MiB;

/** The format that the options or the name's extension give. Throws a `FileRefusal` if neither does. */
export function formatOf(name: string, options: FormatOptions = {}): SourceFormat {
  const format = options.sourceFormat ?? EXTENSIONS.find(([extension]) => extension.test(name))?.[1];
  if (format) return format;
  throw new FileRefusal(
    `The extension of "${name}" is not one of csv, tsv, txt, json, ndjson, jsonl, xlsx, parquet, avro or orc. ` +
      'Save it in one of those formats, or set `sourceFormat`.',
    'sourceFormat',
  );
}

async function download(file: SourceFile): Promise<Buffer> {
  return Buffer.concat(await file.open().toArray());
}

/**
 * Prepares to read a file's records; a table is read through once, to find its columns' types.
 * Throws a `FileRefusal` for a fault of the file. The errors of `file.open()` and its stream pass through.
 *
 * @example
 * const reader = await openFile({ name, size, open: () => object.createReadStream() });
 * for await (const records of reader.batches()) stage(records);
 */
export async function openFile(file: SourceFile, options: FormatOptions = {}): Promise<FileReader> {
  const format = formatOf(file.name, options);
  if (format === 'XLSX') {
    checkSize('The workbook', file.size, FILE_LIMITS.workbookBytes);
    const { openWorkbook } = await import('./xlsx/reader.ts');
    return openWorkbook(await download(file), options);
  }
  if (format !== 'CSV' && format !== 'JSON' && format !== 'NEWLINE_DELIMITED_JSON') {
    throw new FileRefusal(`Only BigQuery reads ${format} files, so Sluice cannot look at their records.`);
  }
  checkSize('The file', file.size, FILE_LIMITS.textBytes);
  const held = file.size <= HELD_BYTES ? await download(file) : undefined;
  const texts = (): AsyncIterable<string> => readText(held ? Readable.from(held) : file.open(), options.encoding);
  if (format === 'CSV') return (await import('./csv/reader.ts')).openCsv(texts, options);
  return (await import('./json/reader.ts')).openJson(texts);
}

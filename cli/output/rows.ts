import type { JsonObject } from '../../shared/json/value.ts';
import type { RowSet } from '../../shared/reads/row-set.ts';
import { csvLines, ndjsonLines, type Rows } from '../../shared/row-text/index.ts';
import type { FormatOptions } from '../options.ts';
import { tableLines } from './table.ts';
import { printAll } from './terminal.ts';

/**
 * Streams rows to standard output in the chosen format. `columns` defaults to the keys of the first row.
 *
 * @example await printRows(rows, command.optsWithGlobals());
 */
export function printRows(rows: Rows, { format, raw }: FormatOptions, columns?: readonly string[]): Promise<void> {
  if (format === 'ndjson') return printAll(ndjsonLines(rows));
  if (format === 'csv') return printAll(csvLines(rows, { columns, raw }));
  return printAll(tableLines(rows, process.stdout.columns || 160, columns));
}

/** `printRows` for the result of a query or a read. */
export function printRowSet({ fields, batches }: RowSet, options: FormatOptions): Promise<void> {
  async function* rows(): AsyncGenerator<JsonObject> {
    for await (const batch of batches) yield* batch;
  }
  return printRows(
    rows(),
    options,
    fields.map(({ name }) => name),
  );
}

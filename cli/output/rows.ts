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

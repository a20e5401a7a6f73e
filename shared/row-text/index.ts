import { stringifyJson } from '../json/stringify.ts';
import type { JsonObject } from '../json/value.ts';

export type Rows = Iterable<JsonObject> | AsyncIterable<JsonObject>;

export interface CsvOptions {
  /** By default, the keys of the first row. */
  columns?: readonly string[];
  header?: boolean;
  delimiter?: string;
  /** Leave out the `'` that stops a spreadsheet from running text as a formula. */
  raw?: boolean;
}

/** What a spreadsheet would run. A plain negative number is harmless. */
const FORMULA = /^(?:[\t\r]|\s*(?:[=+@＝＋－＠]|-(?!\d+(?:\.\d+)?$)))/;

/** A value as one piece of text: numbers with every digit, and records and arrays as JSON. */
export function cellText(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? `${value}` : stringifyJson(value);
}

/** A line of JSON for each row, with exact numbers. */
export async function* ndjsonLines(rows: Rows): AsyncGenerator<string> {
  for await (const row of rows) yield `${stringifyJson(row)}\n`;
}

/**
 * A line of CSV for each row. Null is an empty cell and the empty string is `""`, as in BigQuery's own exports.
 *
 * @example await pipeline(csvLines(rows), createWriteStream('orders.csv'));
 */
export async function* csvLines(rows: Rows, options: CsvOptions = {}): AsyncGenerator<string> {
  const { header = true, delimiter = ',', raw = false } = options;
  const cell = (value: unknown): string => {
    if (value === null || value === undefined) return '';
    const text = !raw && typeof value === 'string' && FORMULA.test(value) ? `'${value}` : cellText(value);
    // Some spreadsheets split on semicolons or tabs whatever the file uses, and would find a formula after one.
    return text === '' || /["\r\n\t;]/.test(text) || text.includes(delimiter)
      ? `"${text.replaceAll('"', '""')}"`
      : text;
  };
  const line = (values: readonly unknown[]): string => `${values.map(cell).join(delimiter)}\n`;

  let { columns } = options;
  if (columns && header) yield line(columns);
  for await (const row of rows) {
    if (!columns) {
      columns = Object.keys(row);
      if (header) yield line(columns);
    }
    yield line(columns.map((name) => row[name]));
  }
}

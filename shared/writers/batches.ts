import { ConfigError } from '../errors.ts';

export type Rows<Row> = Iterable<Row> | AsyncIterable<Row>;

/** Cuts rows into batches, reading no further ahead than the one being filled. If reading throws, what was read still comes. */
export async function* batchesOf<Row, Made>(
  rows: Rows<Row>,
  size: number,
  make: (row: Row, index: number) => Made,
): AsyncGenerator<Made[]> {
  if (typeof rows !== 'object' || rows === null || !(Symbol.iterator in rows || Symbol.asyncIterator in rows))
    throw new ConfigError('Give an array or other iterable of rows. For one row, write [row].');
  const batch: Made[] = [];
  let index = 0;
  const take = (): Made[] => batch.splice(0);
  try {
    // `for await` would cost a synchronous source a promise for each row.
    if (Symbol.iterator in rows) {
      for (const row of rows) if (batch.push(make(row, index++)) >= size) yield take();
    } else {
      for await (const row of rows) if (batch.push(make(row, index++)) >= size) yield take();
    }
  } catch (error) {
    if (batch.length > 0) yield take();
    throw error;
  }
  if (batch.length > 0) yield take();
}

import type { IncomingMessage } from 'node:http';
import { ApiError } from '../../kernel/errors.ts';
import { invalid } from '../errors.ts';

export const PROJECT = '/bigquery/v2/projects/{projectId}';
export const DATASET = `${PROJECT}/datasets/{datasetId}` as const;
export const TABLE = `${DATASET}/tables/{tableId}` as const;

export function checkEtag({ headers }: IncomingMessage, { etag }: { etag: string }): void {
  if ((headers['if-match'] ?? etag) !== etag) {
    throw new ApiError('FAILED_PRECONDITION', 'Precondition check failed.', {
      httpStatus: 412,
      reason: 'conditionNotMet',
    });
  }
}

/** PATCH: objects are merged member by member, null deletes, and anything else replaces. */
export function patched<Resource extends object>(before: Partial<Resource>, changes: Partial<Resource>): Resource {
  const result = new Map<string, unknown>(Object.entries(before));
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) result.delete(key);
    else if (typeof value === 'object' && !Array.isArray(value)) result.set(key, patched(result.get(key) ?? {}, value));
    else if (value !== undefined) result.set(key, value);
  }
  return Object.fromEntries(result) as Resource;
}

/** A count or position from a request. */
export function wholeNumber(name: string, given: unknown, fallback: number): number {
  if (given === null || given === undefined || given === '') return fallback;
  if (!/^\d{1,15}$/.test(String(given))) throw invalid(`Invalid value for ${name}: ${given}`);
  return Number(given);
}

/** One page of a listing, under the given key. As in BigQuery, an empty list is left out. */
export function listPage<Item>(
  key: string,
  items: Item[],
  query: URLSearchParams,
  show: (item: Item) => object,
): object {
  const start = wholeNumber('pageToken', query.get('pageToken'), 0);
  const end = start + (wholeNumber('maxResults', query.get('maxResults'), 0) || 50);
  const page = items.slice(start, end).map(show);
  return { [key]: page.length > 0 ? page : undefined, nextPageToken: end < items.length ? String(end) : undefined };
}

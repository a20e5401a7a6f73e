import { messageOf } from '../errors.ts';
import type { TableRef } from '../tables/table-ref.ts';
import type { Access } from './access.ts';
import { GoogleError, ignore } from './failures.ts';
import { insist } from './insist.ts';
import type { Rest } from './rest.cjs';

export type { Rest };

export interface CallOptions {
  query?: Record<string, string | number | boolean | undefined>;
  /** An object is sent as JSON, a `Buffer` as JSON that is already spelled, and a `Blob` as an upload. */
  body?: object;
  etag?: string;
  timeoutMs?: number;
  /** For `get`: how often to try. */
  attempts?: number;
}

export function datasetPath({ project, dataset }: Omit<TableRef, 'table'>): string {
  return `projects/${project}/datasets/${dataset}`;
}

export function tablePath(ref: TableRef): string {
  return `${datasetPath(ref)}/tables/${encodeURIComponent(ref.table)}`;
}

/**
 * BigQuery's REST API. Google's client is used for its types alone: it repeats POSTs unasked, has no deadline for a
 * call, and rewrites any `{{projectId}}` in the data that it sends.
 */
export class BigQueryApi {
  readonly origin: string;

  constructor(private readonly access: Access) {
    this.origin = access.local?.http ?? 'https://bigquery.googleapis.com';
  }

  /** Makes one call, and throws `GoogleError` if it fails. */
  async call<T>(
    method: string,
    path: string,
    { query = {}, body, etag, timeoutMs = 20_000 }: CallOptions = {},
  ): Promise<T> {
    const isUpload = body instanceof Blob;
    const url = new URL(`${this.origin}${isUpload ? '/upload' : ''}/bigquery/v2/${path}`);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    const headers = new Headers(await (await this.access.auth()).getRequestHeaders());
    headers.set('user-agent', this.access.userAgent);
    if (body) headers.set('content-type', isUpload ? body.type : 'application/json');
    if (etag) headers.set('if-match', etag);

    let response: Response;
    let text: string;
    try {
      const payload = body && !isUpload && !Buffer.isBuffer(body) ? JSON.stringify(body) : body;
      // To be able to follow a redirect, `fetch` would keep a copy of the whole body.
      const redirect = 'error';
      response = await fetch(url, { method, headers, body: payload, redirect, signal: AbortSignal.timeout(timeoutMs) });
      text = await response.text();
    } catch (error) {
      throw new GoogleError(`BigQuery did not answer: ${messageOf((error as Error).cause ?? error)}`, undefined);
    }
    if (response.ok) return (text ? JSON.parse(text) : undefined) as T;
    // A proxy on the way may answer with a page of its own.
    const { error } = response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : { error: undefined };
    throw new GoogleError(
      error?.message ?? `BigQuery answered ${response.status}.`,
      response.status,
      error?.errors?.[0]?.reason,
    );
  }

  /** A GET, repeated while its failure may pass. */
  get<T>(path: string, options?: CallOptions): Promise<T> {
    return insist(() => this.call<T>('GET', path, options), options?.attempts);
  }

  /** Undefined if there is no such table. */
  getTable(ref: TableRef, options?: CallOptions): Promise<Rest.ITable | undefined> {
    return this.get<Rest.ITable>(tablePath(ref), options).catch(ignore('not-found'));
  }

  async *listTables(dataset: Omit<TableRef, 'table'>): AsyncGenerator<NonNullable<Rest.ITableList['tables']>[number]> {
    let pageToken: string | undefined;
    do {
      const page: Rest.ITableList = await this.get(`${datasetPath(dataset)}/tables`, {
        query: { pageToken, maxResults: 1000 },
      });
      yield* page.tables ?? [];
      pageToken = page.nextPageToken;
    } while (pageToken);
  }
}

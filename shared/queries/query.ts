import { randomUUID } from 'node:crypto';
import type { Rest } from '../google/bigquery.ts';
import { insist } from '../google/insist.ts';
import type { JsonObject } from '../json/value.ts';
import type { Instance } from '../runtime/instance.ts';
import { standardFields } from '../schema/fields.ts';
import { readRestRow } from './rows.ts';

export type Parameter = string | number | boolean | Date;

export interface QueryRequest {
  sql: string;
  /** Values for the `@names` in the SQL. */
  params?: Record<string, Parameter | Parameter[]>;
  maximumBytesBilled?: number;
  labels?: Record<string, string>;
}

const WAIT_MS = 10_000;

function typeOf(value: Parameter | undefined): string {
  if (value instanceof Date) return 'TIMESTAMP';
  if (typeof value === 'number') return Number.isInteger(value) ? 'INT64' : 'FLOAT64';
  return typeof value === 'boolean' ? 'BOOL' : 'STRING';
}

function toParameter([name, value]: [string, Parameter | Parameter[]]): Rest.IQueryParameter {
  const spell = (one: Parameter): Rest.IQueryParameterValue => ({
    value: one instanceof Date ? one.toISOString() : `${one}`,
  });
  if (!Array.isArray(value)) return { name, parameterType: { type: typeOf(value) }, parameterValue: spell(value) };
  return {
    name,
    parameterType: { type: 'ARRAY', arrayType: { type: typeOf(value[0]) } },
    parameterValue: { arrayValues: value.map(spell) },
  };
}

/** Runs a statement to its end, and gives all its rows. */
export async function queryRows({ bigquery, deployment }: Instance, request: QueryRequest): Promise<JsonObject[]> {
  const { project, location } = deployment;
  const body: Rest.IQueryRequest = {
    query: request.sql,
    useLegacySql: false,
    location,
    requestId: randomUUID(),
    timeoutMs: WAIT_MS,
    queryParameters: Object.entries(request.params ?? {}).map(toParameter),
    maximumBytesBilled: request.maximumBytesBilled?.toString(),
    labels: request.labels,
    formatOptions: { useInt64Timestamp: true },
  };
  let page = await insist(() => bigquery.call<Rest.IQueryResponse>('POST', `projects/${project}/queries`, { body }));
  const rows: JsonObject[] = [];
  for (;;) {
    const fields = standardFields(page.schema?.fields);
    for (const row of page.rows ?? []) rows.push(readRestRow(fields, row));
    if (page.jobComplete && !page.pageToken) return rows;
    const query = { location, pageToken: page.pageToken, timeoutMs: WAIT_MS, 'formatOptions.useInt64Timestamp': true };
    page = await bigquery.get(`projects/${project}/queries/${page.jobReference!.jobId}`, { query });
  }
}

import { setMaxListeners } from 'node:events';
import type { protos, v1 } from '@google-cloud/bigquery-storage';
import { GoogleError } from '../google/failures.ts';
import { insist } from '../google/insist.ts';
import type { JsonObject } from '../json/value.ts';
import { MINUTE } from '../runtime/durations.ts';
import type { Instance } from '../runtime/instance.ts';
import type { Field } from '../schema/fields.ts';
import { type TableRef, tableResource } from '../tables/table-ref.ts';
import { AvroCursor } from './avro-cursor.ts';
import { compileDecoder } from './avro-rows.ts';
import { interleave } from './interleave.ts';
import { resuming } from './resume.ts';
import type { RowSet } from './row-set.ts';

type Response = protos.google.cloud.bigquery.storage.v1.IReadRowsResponse;

export interface DirectRead {
  table: TableRef;
  fields: Field[];
  where?: string;
  streams: number;
  billingProject?: string;
}

/** A message can hold 128 MB, so it is decoded a little at a time. */
const BATCH_ROWS = 500;
const SILENCE_MS = 2 * MINUTE;

async function openReader(instance: Instance): Promise<v1.BigQueryReadClient> {
  const { v1 } = await import('@google-cloud/bigquery-storage');
  const client = new v1.BigQueryReadClient(await instance.access.grpcClientOptions());
  instance.onClose(() => client.close());
  return client;
}

/** Reads a snapshot of a table through the Storage Read API, on parallel streams that each resume after a break. */
export async function readDirect(instance: Instance, read: DirectRead): Promise<RowSet> {
  const { table, fields, where, billingProject = instance.deployment.project } = read;
  const client = await instance.once(openReader);
  const request = {
    parent: `projects/${billingProject}`,
    maxStreamCount: read.streams,
    readSession: {
      table: tableResource(table),
      dataFormat: 'AVRO' as const,
      readOptions: {
        selectedFields: fields.map(({ name }) => name),
        rowRestriction: where,
        avroSerializationOptions: { enableDisplayNameAttribute: true },
      },
    },
  };
  const [session] = await insist(() => client.createReadSession(request, { timeout: MINUTE, retry: null }), 6).catch(
    (error) => Promise.reject(new GoogleError(error.details ?? error.message, error.code)),
  );

  async function* batches(): AsyncGenerator<JsonObject[]> {
    const names = (session.streams ?? []).map(({ name }) => name!);
    if (names.length === 0) return;
    const decode = compileDecoder(session.avroSchema!.schema!, fields);
    const stop = new AbortController();
    const { signal } = stop;
    setMaxListeners(0, signal);
    const streams = names.map((name) => resuming(instance, (at) => blocksOf(client, name, at, signal), { signal }));
    try {
      for await (const { bytes, length } of interleave(streams)) {
        const cursor = new AvroCursor(bytes);
        for (let left = length; left > 0; left -= BATCH_ROWS) {
          const rows: JsonObject[] = [];
          for (let count = Math.min(left, BATCH_ROWS); count > 0; count--) rows.push(decode(cursor));
          yield rows;
        }
      }
    } finally {
      stop.abort();
    }
  }
  return { fields, totalRows: Number(session.estimatedRowCount), batches: batches() };
}

async function* blocksOf(
  client: v1.BigQueryReadClient,
  readStream: string,
  offset: number,
  signal: AbortSignal,
): AsyncGenerator<{ bytes: Buffer; length: number }> {
  const call = client.readRows({ readStream, offset }, { retry: null });
  // The client reports a cancellation as an error, even when nobody is reading any more.
  call.on('error', () => {});
  const cancel = (): void => call.cancel();
  const watch = (): NodeJS.Timeout => setTimeout(cancel, SILENCE_MS).unref();
  signal.addEventListener('abort', cancel);
  let silence = watch();
  try {
    for await (const { avroRows, rowCount } of call as AsyncIterable<Response>) {
      clearTimeout(silence);
      if (avroRows) yield { bytes: avroRows.serializedBinaryRows as Buffer, length: Number(rowCount) };
      silence = watch();
    }
  } finally {
    clearTimeout(silence);
    signal.removeEventListener('abort', cancel);
  }
}

import { createRequire } from 'node:module';
import { BigQuery } from '@google-cloud/bigquery';
import { managedwriter } from '@google-cloud/bigquery-storage';
import type { SluiceClient } from '../../shared/client/client.ts';
import { Access } from '../../shared/google/access.ts';
import { connect } from '../../shared/index.ts';
import { expectRows, type Measure, type Side, timeHere } from '../measure.ts';
import { handWritten, inferFields, linesOf } from '../shapes.ts';
import { startSink } from '../sink/index.ts';

const { descriptorOf, preparerOf } = createRequire(import.meta.url)('../baselines/rows.cjs');

type Write = (rows: object[]) => Promise<unknown>;

/** Rows in a call, and calls in a turn. */
const SIZES = { small: { rows: 10, calls: 30 }, large: { rows: 50_000, calls: 1 } };
const TABLE = 'projects/bench/datasets/ingest/tables/baseline';
const ROWS_PER_APPEND = 2_000;
const ROWS_PER_INSERT = 500;

const OURS: Record<string, (sluice: SluiceClient) => Write | Promise<Write>> = {
  writer: (sluice) => bound(sluice.writer('bench')),
  default: (sluice) => bound(sluice.writer('bench', { delivery: 'at-least-once' })),
  insertAll: (sluice) => bound(sluice.inserter('bench')),
  async stream(sluice) {
    const stream = await sluice.committedStream('bench');
    return (rows) => stream.append(rows);
  },
  batch: (sluice) => (rows) => sluice.writeBatch('bench', rows, { key: `${performance.now()}` }),
};

const bound =
  (writer: { write: Write }): Write =>
  (rows) =>
    writer.write(rows);

function slices(rows: object[], size: number): object[][] {
  return Array.from({ length: Math.ceil(rows.length / size) }, (_, n) => rows.slice(n * size, (n + 1) * size));
}

/** The same method with Google's clients, with a schema known in advance, and with no checks, retries or record of keys. */
async function baselineOf(
  method: string,
  access: Access,
  lines: string[],
  defer: (undo: () => unknown) => void,
): Promise<Write> {
  if (method === 'insertAll') {
    const options = { projectId: 'bench', apiEndpoint: access.local!.http, authClient: (await access.auth()) as never };
    const table = new BigQuery(options).dataset('ingest').table('baseline');
    return (rows) => Promise.all(slices(rows, ROWS_PER_INSERT).map((slice) => table.insert(slice)));
  }
  const fields = handWritten(inferFields(lines));
  const [protoDescriptor, prepare] = [descriptorOf(fields), preparerOf(fields)];
  const client = new managedwriter.WriterClient(await access.grpcClientOptions());
  defer(() => Promise.all([client.close(), client.getClient().close()]));
  const open = async (streamType: 'DEFAULT' | 'COMMITTED' | 'PENDING') => {
    const connection = await client.createStreamConnection(
      streamType === 'DEFAULT'
        ? { streamId: streamType, destinationTable: TABLE }
        : { streamType, destinationTable: TABLE },
    );
    const writer = new managedwriter.JSONWriter({ connection, protoDescriptor });
    let next = 0;
    const append = (slice: object[]): Promise<unknown> => {
      next += slice.length;
      return writer
        .appendRows(slice.map(prepare) as never, streamType === 'DEFAULT' ? undefined : next - slice.length)
        .getResult();
    };
    return { connection, writer, write: (rows: object[]) => Promise.all(slices(rows, ROWS_PER_APPEND).map(append)) };
  };
  if (method !== 'batch') return (await open(method === 'default' ? 'DEFAULT' : 'COMMITTED')).write;
  return async (rows) => {
    const { connection, writer, write } = await open('PENDING');
    await write(rows);
    await connection.finalize();
    await client.batchCommitWriteStream({ parent: TABLE, writeStreams: [connection.getStreamId()] });
    writer.close();
  };
}

export const library: Measure = {
  name: 'library',
  against: "the same write method of Google's clients, from flat objects",
  shapes: Object.fromEntries(
    Object.keys(OURS).flatMap((method) => Object.keys(SIZES).map((size) => [`${method}-${size}`, undefined])),
  ),
  turns: 3,
  warmUps: 1,
  async open(shape, defer) {
    const [method, size] = shape.split('-') as [string, keyof typeof SIZES];
    const { rows, calls } = SIZES[size];
    const sink = await startSink(defer);
    const lines = linesOf('flat');
    const sluice = await connect({ local: { projectId: 'bench', ...sink.endpoints } });
    defer(() => sluice.close());
    const side =
      (write: Write): Side =>
      async () => {
        const inputs = Array.from({ length: calls }, () =>
          Array.from({ length: rows }, (_, n) => JSON.parse(lines[n % lines.length]!)),
        );
        return timeHere(async () => {
          for (const input of inputs) await write(input);
          return expectRows((await sink.tally()).rows, rows * calls);
        });
      };
    const access = new Access('bench', { local: sink.endpoints });
    return { ours: side(await OURS[method]!(sluice)), baseline: side(await baselineOf(method, access, lines, defer)) };
  },
};

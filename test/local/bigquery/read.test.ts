import { Readable } from 'node:stream';
import { reader, v1 } from '@google-cloud/bigquery-storage';
import { tableFromIPC } from 'apache-arrow';
import avro from 'avsc';
import { afterAll, expect, it } from 'vitest';
import { noRetry } from '../support.ts';
import { DAY, everyType, sharedBigQuery } from './support.ts';

const { cloud, dataset, rpc, path, sql, table, connect } = await sharedBigQuery();
const reads = new v1.BigQueryReadClient(rpc);
afterAll(() => reads.close());
await sql(
  'CREATE TABLE numbers AS SELECT n, STRUCT(n * 2 AS twice, "x" AS other) AS s FROM UNNEST(GENERATE_ARRAY(1, 3000)) n',
);

const open = async (name: string, dataFormat: any, readOptions = {}, maxStreamCount = 0) =>
  (
    await reads.createReadSession(
      { parent: 'projects/local', readSession: { table: path(name), dataFormat, readOptions }, maxStreamCount },
      noRetry,
    )
  )[0];
const messages = (stream: any, offset = 0): Promise<any[]> =>
  Readable.from(
    reads.readRows({ readStream: stream.name, offset }, { retryRequestOptions: { noResponseRetries: 0 } } as any),
  ).toArray();

async function avroRows(session: any, stream: any, offset?: number) {
  const type = avro.Type.forSchema(JSON.parse(session.avroSchema.schema));
  return (await messages(stream, offset)).flatMap(({ avroRows: { serializedBinaryRows }, rowCount }) => {
    let position = 0;
    return Array.from({ length: Number(rowCount) }, () => {
      const { value, offset: next } = type.decode(serializedBinaryRows, position);
      position = next;
      return JSON.parse(JSON.stringify(value));
    });
  });
}

it('reads a snapshot of selected fields and rows, in several streams that resume by offset', async () => {
  const session = await open('numbers', 'AVRO', { selectedFields: ['s.twice', 'n'], rowRestriction: 'n > 500' }, 2);
  await sql('INSERT numbers (n) VALUES (9999)');
  const [first, second] = await Promise.all(session.streams!.map((stream) => avroRows(session, stream)));
  expect([...first!, ...second!]).toEqual(
    Array.from({ length: 2500 }, (_, index) => ({ n: index + 501, s: { twice: 2 * (index + 501) } })),
  );
  expect(await avroRows(session, session.streams![1], 1000)).toEqual(second!.slice(1000));
  cloud.faults.add({ kind: 'drop', service: 'read', times: 1 });
  await expect(messages(session.streams![0])).rejects.toMatchObject({ code: 14 });
  cloud.clock.advance(DAY);
  await expect(messages(session.streams![0])).rejects.toThrow('expired');
});

it('gives exact values in Arrow', async () => {
  const name = await table(everyType.fields);
  await dataset.table(name).insert([{ ...everyType.json, j: '{}', r: [{ x: 7 }] }, {}]);
  const session = await open(name, 'ARROW');
  const [{ arrowRecordBatch }] = await messages(session.streams![0]);
  const read = tableFromIPC(
    Buffer.concat([session.arrowSchema!.serializedSchema as Buffer, arrowRecordBatch.serializedRecordBatch]),
  );
  const row = read.get(0)!;
  expect(row.toJSON()).toMatchObject({
    i: -(2n ** 63n),
    f: 0.1,
    b: false,
    s: everyType.json.s,
    t: 86_399_000_001n,
    j: '{}',
  });
  expect([String(row.n), row.r.get(0).x, read.getChild('ts')!.data[0]!.values[0]]).toEqual([
    '9'.repeat(38),
    7n,
    253402300799999999n,
  ]);
  expect([read.get(1)!.i, read.get(1)!.tags.length]).toEqual([null, 0]);
});

it("serves Google's table reader", async () => {
  const client = new reader.ReadClient(rpc);
  const tableReader = await client.createTableReader({
    table: { projectId: 'local', datasetId: 'd', tableId: 'numbers' },
  });
  const [rows] = await tableReader.getRows();
  expect(rows.length).toBeGreaterThanOrEqual(3000);
  expect(rows).toContainEqual({ f: [{ v: 1n }, { v: { f: [{ v: 2n }, { v: 'x' }] } }] });
  await client.getClient().close();
});

it('has no streams for an empty table, and refuses views and tables with CDC', async () => {
  const name = await table('id:INTEGER', { tableConstraints: { primaryKey: { columns: ['id'] } } });
  expect((await open(name, 'AVRO')).streams).toEqual([]);
  await connect(name, 'id:INTEGER _CHANGE_TYPE:STRING')([{ id: 1, _CHANGE_TYPE: 'UPSERT' }]);
  await expect(open(name, 'AVRO')).rejects.toThrow('active CDC');
  await sql('CREATE VIEW v AS SELECT 1 AS one');
  await expect(open('v', 'AVRO')).rejects.toThrow('VIEW');
});

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import Papa from 'papaparse';
import { expect, it } from 'vitest';
import { temporaryFolder } from '../support.ts';
import { everyType, fieldsOf, reference, sharedBigQuery } from './support.ts';

const { cloud, bigquery, dataset, bucket, table, sql, job, call } = await sharedBigQuery();
const JSON_LINES = { sourceFormat: 'NEWLINE_DELIMITED_JSON' };
let files = 0;

async function stored(content: string | Buffer, name = `file${++files}`) {
  await bucket.file(name).save(content, { resumable: false });
  return `gs://files/${name}`;
}
const loadUri = (tableId: string, uri: string, options: object = {}, jobId?: string) =>
  job({ load: { destinationTable: reference(tableId), sourceUris: [uri], ...options } }, jobId);
const load = async (tableId: string, content: string | Buffer, options?: object) =>
  loadUri(tableId, await stored(content), options);
const extract = (tableId: string, name: string, options: object = {}) =>
  job({ extract: { sourceTable: reference(tableId), destinationUris: [`gs://files/${name}`], ...options } });
const typesOf = async (name: string) =>
  (await dataset.table(name).getMetadata())[0].schema.fields.map(({ name, type }: any) => `${name}:${type}`).join(' ');

it('loads every type from gzipped JSON, and counts what it did', async () => {
  const done = await load('every', gzipSync(JSON.stringify(everyType.json)), {
    ...JSON_LINES,
    schema: { fields: everyType.fields },
  });
  expect(done).toMatchObject({
    status: { state: 'DONE' },
    statistics: { load: { outputRows: '1', inputFiles: '1', badRecords: '0' } },
  });
  expect(await sql('SELECT * FROM every')).toEqual([everyType.cells]);
});

it.each([
  ['NEWLINE_DELIMITED_JSON', '*', { schema: { fields: everyType.fields } }],
  ['AVRO', '*', { useAvroLogicalTypes: true, compression: 'DEFLATE', decimalTargetTypes: ['NUMERIC', 'BIGNUMERIC'] }],
  [
    'CSV',
    '* EXCEPT (tags, r)',
    { schema: { fields: everyType.fields.slice(0, -2) }, skipLeadingRows: 1, allowQuotedNewlines: true },
  ],
  [
    'PARQUET',
    '* EXCEPT (j, r, dt), [STRUCT(1 AS x)] AS r',
    { parquetOptions: { enableListInference: true }, compression: 'ZSTD' },
  ],
])('loads from %s what it extracted', async (format, columns, options) => {
  await load(`all_${format}`, `${JSON.stringify(everyType.json)}\n{}`, {
    ...JSON_LINES,
    schema: { fields: everyType.fields },
  });
  await sql(`CREATE TABLE out_${format} AS SELECT ${columns} FROM all_${format}`);
  const extracted = await extract(`out_${format}`, `${format}/part-*`, { destinationFormat: format, ...options });
  expect(extracted.status.errorResult ?? extracted.statistics.extract.destinationUriFileCounts).toEqual(['1']);
  expect(
    (await loadUri(`in_${format}`, `gs://files/${format}/*`, { sourceFormat: format, ...options })).status,
  ).toEqual({ state: 'DONE' });
  expect(await sql(`SELECT * FROM in_${format} ORDER BY i`)).toEqual(
    await sql(`SELECT * FROM out_${format} ORDER BY i`),
  );
});

it('wraps Parquet lists unless asked to infer them, and refuses damaged files', async () => {
  await sql('CREATE TABLE lists AS SELECT [1, 2] AS l');
  await extract('lists', 'lists.parquet', { destinationFormat: 'PARQUET' });
  await loadUri('wrapped', 'gs://files/lists.parquet', { sourceFormat: 'PARQUET' });
  expect(await sql('SELECT item.element FROM wrapped, UNNEST(l.list) item ORDER BY 1')).toEqual([['1'], ['2']]);
  for (const sourceFormat of ['PARQUET', 'AVRO']) {
    await extract('lists', 'whole', { destinationFormat: sourceFormat });
    const [whole] = await bucket.file('whole').download();
    expect((await load('cut', whole.subarray(0, -5), { sourceFormat })).status.errorResult.reason).toBe('invalid');
  }
});

it('shards an extract, and compresses it', async () => {
  await sql('CREATE TABLE many AS SELECT n FROM UNNEST(GENERATE_ARRAY(1, 100001)) n');
  await extract('many', 'many/*.gz', { compression: 'GZIP', printHeader: false });
  expect(String(gunzipSync((await bucket.file('many/000000000001.gz').download())[0]))).toBe('100001\n');
});

it('reads any CSV that a standard writer makes', async () => {
  const cell = fc.string({ unit: fc.constantFrom('a', ',', '"', '\n', '\r', ' ', 'é'), minLength: 1 });
  const rows = fc
    .sample(fc.tuple(cell, cell), { seed: 1, numRuns: 300 })
    .map((cells, index) => [String(index), ...cells]);
  const name = await table('n:INTEGER a:STRING b:STRING');
  await load(name, Papa.unparse(rows), { allowQuotedNewlines: true });
  expect(await sql(`SELECT * FROM ${name} ORDER BY n`)).toEqual(rows);
});

it.each([
  [
    '1,\n2,""',
    {},
    [
      ['1', null],
      ['2', ''],
    ],
  ],
  [
    '1|NA\n2',
    { fieldDelimiter: '|', nullMarker: 'NA', allowJaggedRows: true },
    [
      ['1', null],
      ['2', null],
    ],
  ],
  ['1,"a,extra', { quote: '', ignoreUnknownValues: true }, [['1', '"a']]],
  ['s,n\nx,1', { skipLeadingRows: 1, sourceColumnMatch: 'NAME' }, [['1', 'x']]],
  [Buffer.from('1,é', 'latin1'), { encoding: 'ISO-8859-1' }, [['1', 'é']]],
  ['1,"a\nb"\n2,x', { maxBadRecords: 2 }, [['2', 'x']]],
  ['1,a\n2,b,c', {}, []],
])('loads the CSV %j with %j', async (content, options, rows) => {
  const name = await table('n:INTEGER s:STRING');
  await load(name, content, options);
  expect(await sql(`SELECT * FROM ${name} ORDER BY n`)).toEqual(rows);
});

it('detects schemas, and misses a header above columns of text', async () => {
  await load('typed', 'id,price,day,at,ok\n1,1.5,2024-01-02,2024-01-02 03:04:05,true', { autodetect: true });
  expect(await typesOf('typed')).toBe('id:INTEGER price:FLOAT day:DATE at:TIMESTAMP ok:BOOLEAN');
  await load('texts', 'name\nAda', { autodetect: true });
  expect(await typesOf('texts')).toBe('string_field_0:STRING');
  await load('nested', '{"a": 1, "b": {"c": ["x"]}}\n{"a": 2.5}', { ...JSON_LINES, autodetect: true });
  expect(await typesOf('nested')).toBe('a:FLOAT b:RECORD');
});

it('loads all of a file or none, and never uses a job id twice', async () => {
  const name = await table('id:INTEGER');
  const uri = await stored('{"id": 1}\n{"id": "x"}');
  const { status } = await loadUri(name, uri, JSON_LINES, 'once');
  expect(status.errorResult.reason).toBe('invalid');
  expect(status.errors[1].message).toContain("Field id: Could not parse 'x'");
  expect(await sql(`SELECT * FROM ${name}`)).toEqual([]);
  await expect(loadUri(name, uri, JSON_LINES, 'once')).rejects.toMatchObject({ code: 409, reason: 'duplicate' });
  expect((await loadUri(name, 'gs://files/absent')).status.errorResult.reason).toBe('notFound');
});

it('follows the write dispositions and schema update options', async () => {
  const name = await table('id:INTEGER', { tableConstraints: { primaryKey: { columns: ['id'] } } });
  const wider = { schema: { fields: fieldsOf('id:INTEGER v:STRING') } };
  const attempt = async (options: object) => {
    cloud.clock.advance(10_000);
    return (await load(name, '1,a', { ...wider, ...options })).status.errorResult?.reason;
  };
  expect(await attempt({})).toBe('invalid');
  expect(await attempt({ schemaUpdateOptions: ['ALLOW_FIELD_ADDITION'] })).toBeUndefined();
  expect(await attempt({ writeDisposition: 'WRITE_EMPTY' })).toBe('duplicate');
  await attempt({ writeDisposition: 'WRITE_TRUNCATE_DATA' });
  expect((await dataset.table(name).getMetadata())[0]).toMatchObject({ numRows: '1', tableConstraints: {} });
  await attempt({ writeDisposition: 'WRITE_TRUNCATE' });
  expect((await dataset.table(name).getMetadata())[0].tableConstraints).toBeUndefined();
  expect((await load('never', '1,a', { ...wider, createDisposition: 'CREATE_NEVER' })).status.errorResult.reason).toBe(
    'notFound',
  );
});

it('replaces one partition through a decorator', async () => {
  const name = await table('day:DATE v:STRING', { timePartitioning: { type: 'DAY', field: 'day' } });
  await load(name, '2001-01-01,a\n2001-01-02,b');
  await load(`${name}$20010102`, '2001-01-02,c', { writeDisposition: 'WRITE_TRUNCATE' });
  expect((await load(`${name}$20010102`, '2001-01-03,d')).status.errorResult.message).toContain('different partitions');
  expect((await sql(`SELECT v FROM ${name} ORDER BY day`)).flat()).toEqual(['a', 'c']);
});

it("loads an upload and copies a table through Google's client", async () => {
  const path = join(temporaryFolder(), 'upload.csv');
  writeFileSync(path, '1,a\n');
  const source = dataset.table(await table('id:INTEGER v:STRING'));
  await source.load(path);
  await source.copy(dataset.table('copied'));
  expect((await dataset.table('copied').getRows())[0]).toEqual([{ id: 1, v: 'a' }]);
  expect((await bigquery.getJobs({ maxResults: 1 }))[0][0]!.metadata.configuration.jobType).toBe('COPY');
});

it('loads a resumable upload whose pieces overlap', async () => {
  const name = await table('id:INTEGER');
  const body = JSON.stringify({ configuration: { load: { destinationTable: reference(name) } } });
  const start = await fetch(`${cloud.endpoints.http}/upload/bigquery/v2/projects/local/jobs?uploadType=resumable`, {
    method: 'POST',
    body,
  });
  const put = async (range: string, piece: string) =>
    (
      await fetch(start.headers.get('location')!, {
        method: 'PUT',
        headers: { 'content-range': `bytes ${range}` },
        body: piece,
        redirect: 'manual',
      })
    ).status;
  expect([await put('0-2/*', '1\n2'), await put('2-3/4', '2\n')]).toEqual([308, 200]);
  await cloud.settle();
  expect(await sql(`SELECT * FROM ${name}`)).toEqual([['1'], ['2']]);
});

it('writes nothing for a job that is cancelled or meets a fault', async () => {
  const name = await table('id:INTEGER');
  const uri = await stored('1\n'.repeat(2_000_000));
  const configuration = { load: { destinationTable: reference(name), sourceUris: [uri] } };
  await call('POST', 'jobs', { jobReference: { jobId: 'slow' }, configuration });
  await bigquery.job('slow').cancel();
  await cloud.settle();
  expect((await call('GET', 'jobs/slow')).status.errorResult.reason).toBe('stopped');
  cloud.faults.add({ kind: 'job-failure', resource: name, times: 1 });
  expect((await job(configuration)).status.errorResult.reason).toBe('backendError');
  expect(await sql(`SELECT COUNT(*) FROM ${name}`)).toEqual([['0']]);
});

import { describe, expect, it } from 'vitest';
import { range, useLibrary } from './support.ts';

const local = useLibrary();
const tables = () => local.pipeline.client.tables;
const columns = async (table) => (await local.pipeline.schema(table)).map(({ name, type }) => `${name}:${type}`).join();
const fill = (table) => local.pipeline.client.writer(table, { schema: 'n:INT64' }).write([{ n: 1 }]);

describe('getOrCreate', () => {
  it.each(['WRITE_APPEND', 'WRITE_TRUNCATE', 'WRITE_EMPTY'])(
    'creates a missing table under %s',
    async (writeDisposition) => {
      const table = await tables().getOrCreate(writeDisposition, {
        schema: 'n:INT64',
        writeDisposition,
        labels: { team: 'a' },
      });
      expect(table).toMatchObject({ tableReference: { tableId: writeDisposition }, labels: { team: 'a' } });
      expect(await columns(writeDisposition)).toBe('n:INT64');
    },
  );

  it('refuses to create a table with no schema, or under CREATE_NEVER', async () => {
    await expect(tables().getOrCreate('missing')).rejects.toThrow(/Give a `schema`/);
    await expect(
      tables().getOrCreate('missing', { schema: 'n:INT64', createDisposition: 'CREATE_NEVER' }),
    ).rejects.toThrow(/CREATE_NEVER/);
    expect(await tables().get('missing')).toBeUndefined();
  });

  it('keeps rows under WRITE_APPEND, and fails on them under WRITE_EMPTY', async () => {
    await fill('kept');
    await tables().getOrCreate('kept', { createDisposition: 'CREATE_NEVER' });
    await expect(tables().getOrCreate('kept', { writeDisposition: 'WRITE_EMPTY' })).rejects.toThrow(/has rows/);
    expect(await local.numbers('kept')).toEqual([1]);
  });

  it.each([
    ['none', undefined, 'n:INT64'],
    ['same', 'n:INTEGER', 'n:INT64'],
    ['other', 'n:STRING,day:DATE', 'n:STRING,day:DATE'],
  ])('truncates in place, given the schema: %s', async (table, schema, expected) => {
    await fill(table);
    const { creationTime, timePartitioning } = await tables().get(table);
    const emptied = await tables().getOrCreate(table, { schema, writeDisposition: 'WRITE_TRUNCATE' });
    expect(emptied).toMatchObject({ creationTime, timePartitioning });
    expect([await columns(table), await tables().isEmpty(table)]).toEqual([expected, true]);
    await tables().getOrCreate(table, { writeDisposition: 'WRITE_EMPTY' });
  });

  it('never empties a whole table for a partition of it', async () => {
    await fill('parted');
    await expect(tables().getOrCreate('parted$20260101', { writeDisposition: 'WRITE_TRUNCATE' })).rejects.toThrow(
      /whole table/,
    );
    expect(await local.numbers('parted')).toEqual([1]);
  });
});

it('tryCreate gives the table to one of several callers, and changes none that exists', async () => {
  const made = await Promise.all(range(3, () => tables().tryCreate('raced', { schema: 'n:INT64' })));
  expect(made.filter(Boolean)).toHaveLength(1);
  expect(await tables().tryCreate('raced', { schema: 'other:STRING' })).toBeUndefined();
  expect(await columns('raced')).toBe('n:INT64');
});

it('isEmpty sees rows in the streaming buffer, and throws for a missing table', async () => {
  await tables().tryCreate('buffered', { schema: 'n:INT64' });
  expect(await tables().isEmpty('buffered')).toBe(true);
  await local.pipeline.client.inserter('buffered').write([{ n: 1 }]);
  local.fault({ service: 'bigquery', kind: 'refuse', times: 5 });
  expect(await tables().isEmpty('buffered')).toBe(false);
  await expect(tables().isEmpty('absent')).rejects.toThrow(/no table local.ingest.absent/);
});

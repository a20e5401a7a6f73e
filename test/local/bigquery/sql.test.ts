import { expect, it } from 'vitest';
import { sharedBigQuery } from './support.ts';

const { bigquery, dataset, sql, call } = await sharedBigQuery();

it.each([
  ['9223372036854775807', '9223372036854775807'],
  ['2000000000 * 4', '8000000000'],
  ["NUMERIC '1.10' + 2", '3.1'],
  ["BIGNUMERIC '1e-38'", '0.00000000000000000000000000000000000001'],
  ["CAST(CAST('12.50' AS BIGNUMERIC) AS STRING)", '12.5'],
  ["SAFE_CAST('1.5' AS INT64)", null],
  ['CAST(2.5 AS INT64)', '3'],
  ["CAST(NUMERIC '100' AS STRING)", '100'],
  [String.raw`"it's\n" || r'\n'`, "it's\n\\n"],
  ["CONCAT('a', NULL)", null],
  [String.raw`b'\x00\xff'`, 'AP8='],
  ['UNIX_MICROS(TIMESTAMP_MICROS(1700000000123456))', '1700000000123456'],
  ['TIMESTAMP_MILLIS(1500)', '1500000'],
  ["TIMESTAMP_SUB(TIMESTAMP '1970-01-02 00:00:00+00', INTERVAL 23 HOUR)", '3600000000'],
  ["TIMESTAMP_DIFF(TIMESTAMP '2024-01-02', TIMESTAMP '2024-01-01 00:00:01', HOUR)", '23'],
  ["DATE_TRUNC(DATE '2024-01-10', WEEK)", '2024-01-07'],
  ["FORMAT_TIMESTAMP('%F %H:%M:%E6S', TIMESTAMP_MICROS(1))", '1970-01-01 00:00:00.000001'],
  ["EXTRACT(DAYOFWEEK FROM DATE '2024-01-07')", '1'],
  ["INTERVAL '1-2 3 4:5:6.789' YEAR TO SECOND", '1-2 3 4:5:6.789'],
  ["RANGE<DATE> '[2024-01-01, UNBOUNDED)'", '[2024-01-01, UNBOUNDED)'],
  [`JSON_VALUE(JSON '{"a": {"b": "x"}}', '$.a.b')`, 'x'],
  [`JSON_VALUE('{"a": {}}', '$.a')`, null],
  [`JSON_VALUE(JSON '{"a.b": "x"}', '$."a.b"')`, 'x'],
  ["TO_JSON_STRING(STRUCT(1 AS a, ['x'] AS b))", '{"a":1,"b":["x"]}'],
  ["TO_JSON_STRING(STRUCT(NUMERIC '1.50' AS n))", '{"n":1.5}'],
  ['[10, 20][OFFSET(1)]', '20'],
  ['[10, 20][SAFE_OFFSET(2)]', null],
  ['(SELECT ARRAY_AGG(x ORDER BY x DESC LIMIT 1)[OFFSET(0)] FROM UNNEST([1, 3, 2]) AS x)', '3'],
  ['ARRAY(SELECT AS STRUCT x, o FROM UNNEST([7]) x WITH OFFSET o)', [['7', '0']]],
  ['(SELECT SUM(s.a) FROM UNNEST([STRUCT(1 AS a), STRUCT(2 AS a)]) s)', '3'],
  ['(SELECT COUNTIF(x > 1) FROM UNNEST(GENERATE_ARRAY(1, 5)) x)', '4'],
  ["TO_HEX(MD5('a'))", '0cc175b9c0f1b6a831c399e269772661'],
  ["REGEXP_EXTRACT('ab12', r'[a-z]+(\\d)')", '1'],
  ['SAFE_DIVIDE(1, 0)', null],
  ['7 / 2', '3.5'],
  ["DIV(NUMERIC '7', 2) = 3", 'true'],
  ['8 >> 1', '4'],
  ["(SELECT SUM(x) FROM UNNEST([BIGNUMERIC '-1e30', BIGNUMERIC '0.25']) x)", '-999999999999999999999999999999.75'],
  ['(SELECT APPROX_QUANTILES(x, 2) FROM UNNEST([5, NULL, 1, 3]) x)', ['1', '3', '5']],
])('evaluates %s', async (expression, value) => {
  expect(await sql(`SELECT ${expression}`)).toEqual([[value]]);
});

it.each([
  ['SELECT nothing', 'Unrecognized name: nothing'],
  ['SELECT 1 / 0', /division by zero/i],
  ['SELECT [1][OFFSET(1)]', 'out of bounds'],
  ['SELECT 1 UNION SELECT 2', 'ALL or keyword DISTINCT'],
  ['SELECT * FROM missing', 'Not found: Table local:d.missing'],
  ["SELECT * FROM read_text('package.json')", 'Table-valued function not found'],
  ["SELECT * FROM 'package.json'", 'Syntax error'],
  ['SELECT * FROM records', 'Not found'],
  ["SELECT getenv('HOME')", 'Function not found'],
  ["COPY (SELECT 1) TO 'out.csv'", 'Syntax error'],
])('refuses %s', async (query, message) => {
  await expect(sql(query)).rejects.toThrow(message);
});

it('takes named, positional, array and struct parameters as values', async () => {
  const params = { ids: ['a', "b'; --"], point: { x: 1 }, at: new Date(5) };
  const query = 'SELECT id, @point.x + 1, UNIX_MILLIS(@at) FROM UNNEST(["b\'; --", "c"]) id WHERE id IN UNNEST(@ids)';
  expect((await bigquery.query({ query, params }))[0]).toEqual([{ id: "b'; --", f0_: 2, f1_: 5 }]);
  expect((await bigquery.query({ query: 'SELECT ? AS a, ? AS b', params: [true, 1.5] }))[0]).toEqual([
    { a: true, b: 1.5 },
  ]);
});

it('removes repeats with a MERGE that replaces rows', async () => {
  await sql(`CREATE TABLE repeats (id STRING, at_ TIMESTAMP, j JSON, r STRUCT<a ARRAY<INT64>>) PARTITION BY DATE(at_);
    INSERT repeats (id, j) VALUES ('a', JSON '1'), ('a', JSON '1'), ('b', NULL), ('c', NULL), ('c', NULL)`);
  const query = `MERGE \`local.d.repeats\` T USING (
      SELECT * EXCEPT (n) FROM (SELECT *, 1 AS n FROM d.repeats WHERE id IN UNNEST(['a', 'b'])) QUALIFY ROW_NUMBER() OVER (PARTITION BY id) = 1
    ) S ON FALSE
    WHEN NOT MATCHED BY SOURCE AND id IN UNNEST(['a', 'b']) AND T.at_ IS NULL THEN DELETE
    WHEN NOT MATCHED THEN INSERT ROW`;
  expect(await call('POST', 'queries', { query, useLegacySql: false })).toMatchObject({
    numDmlAffectedRows: '5',
    dmlStats: { deletedRowCount: '3', insertedRowCount: '2' },
  });
  expect((await sql('SELECT id FROM repeats ORDER BY id')).flat()).toEqual(['a', 'b', 'c', 'c']);
});

it('upserts with MERGE, and refuses two source rows for one target', async () => {
  await sql("CREATE TABLE stock AS SELECT 1 AS id, 'old' AS v");
  const merge = (ids: string) =>
    sql(`MERGE INTO stock T USING (SELECT id, 'new' AS v FROM UNNEST(${ids}) id) S ON T.id = S.id
      WHEN MATCHED THEN UPDATE SET T.v = CASE WHEN S.v IS NULL THEN T.v ELSE S.v END
      WHEN NOT MATCHED THEN INSERT (id, v) VALUES (id, v)`);
  await expect(merge('[1, 1]')).rejects.toThrow('must match at most one source row');
  await merge('[1, 2]');
  expect(await sql('SELECT * FROM stock ORDER BY id')).toEqual([
    ['1', 'new'],
    ['2', 'new'],
  ]);
});

it('updates, deletes and truncates', async () => {
  await sql(`CREATE TABLE items (id INT64 NOT NULL, big BIGNUMERIC, s STRUCT<a INT64, b STRING>, note STRING DEFAULT 'none');
    INSERT INTO items (id, big, s) VALUES (1, 0.12345678901234567890123, (1, 'x')), (2, NULL, NULL);
    UPDATE items i SET i.s.a = s.a + 1 WHERE id = 1; DELETE items WHERE id = 2`);
  expect(await sql('SELECT * FROM items')).toEqual([['1', '0.12345678901234567890123', ['2', 'x'], 'none']]);
  await expect(sql('INSERT items (id) VALUES (NULL)')).rejects.toThrow('Required field id cannot be null');
  await expect(sql('DELETE FROM items')).rejects.toThrow('must have a WHERE clause');
  expect(await sql('TRUNCATE TABLE items; SELECT * FROM items')).toEqual([]);
});

it('creates, alters, replaces and drops tables and views', async () => {
  await sql(`CREATE TABLE shapes (id INT64, old STRING, gone BOOL, PRIMARY KEY (id) NOT ENFORCED) PARTITION BY _PARTITIONDATE CLUSTER BY id
      OPTIONS (description = 'Shapes', labels = [('team', 'data')], partition_expiration_days = 30);
    INSERT shapes (id, old) VALUES (1, 'x');
    ALTER TABLE shapes ADD COLUMN n INT64, DROP COLUMN gone, RENAME COLUMN old TO name;
    ALTER TABLE shapes ALTER COLUMN n SET DATA TYPE BIGNUMERIC;
    ALTER TABLE shapes SET OPTIONS (max_staleness = INTERVAL 10 MINUTE);
    CREATE OR REPLACE VIEW named AS SELECT name, n FROM d.shapes WHERE _PARTITIONTIME IS NOT NULL`);
  expect((await dataset.table('shapes').getMetadata())[0]).toMatchObject({
    labels: { team: 'data' },
    timePartitioning: { type: 'DAY', expirationMs: '2592000000' },
    tableConstraints: { primaryKey: { columns: ['id'] } },
    schema: { fields: [{ name: 'id' }, { name: 'name' }, { type: 'BIGNUMERIC' }] },
  });
  await sql(
    'CREATE TABLE copy AS SELECT * FROM named; CREATE OR REPLACE TABLE copy AS SELECT name || name AS twice FROM copy',
  );
  expect(await sql('SELECT twice, _TABLE_SUFFIX FROM `d.cop*`')).toEqual([['xx', 'y']]);
  await sql('DROP VIEW named; DROP TABLE IF EXISTS named');
  expect(await dataset.table('named').exists()).toEqual([false]);
});

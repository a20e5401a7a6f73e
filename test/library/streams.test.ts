import { describe, expect, it } from 'vitest';
import { numbered, offTheMap, PLACES, range, reasons, useLibrary } from './support.ts';

const local = useLibrary();
const APPENDS = { service: 'write', method: 'AppendRows' };

describe('a committed stream', () => {
  const open = (table, options?) => local.pipeline.client.committedStream(table, options);

  it('numbers rows in the order of the calls, shows them at once and widens its table', async () => {
    const stream = await open('ordered');
    const results = await Promise.all([stream.append(numbered(2)), stream.append([{ n: 2 }, { n: 3, added: true }])]);
    expect(results).toMatchObject([
      { written: 2, offset: 2 },
      { written: 2, offset: 4 },
    ]);
    expect(await local.numbers('ordered')).toEqual(range(4));
    expect(await stream.finalize()).toBe(4);
    await expect(stream.append([{ n: 4 }])).rejects.toThrow(/finalized/);
  });

  it('writes each offset once, and refuses a gap', async () => {
    const stream = await open('offsets');
    await stream.append(numbered(3), { offset: 0 });
    expect(await stream.append(numbered(4, 1), { offset: 1 })).toMatchObject({ written: 4, offset: 5 });
    await expect(stream.append([{ n: 9 }], { offset: 9 })).rejects.toThrow(/from 0 to 5/);
    expect(await local.numbers('offsets')).toEqual(range(5));
  });

  it('resumes in another process from an old checkpoint, with batches of another size', async () => {
    const first = await open('resumed');
    const { checkpoint } = first;
    await first.append(numbered(5));
    const second = await (await local.connect()).committedStream('resumed', { resume: checkpoint });
    for (const from of [0, 3, 6]) await second.append(numbered(3, from));
    expect(await local.numbers('resumed')).toEqual(range(9));
    await expect(open('other', { resume: checkpoint })).rejects.toThrow(/not of a stream to local.ingest.other/);
    const ahead = await open('resumed', { resume: { ...checkpoint, offset: 50 } });
    await expect(ahead.append([{ n: 50 }])).rejects.toThrow(/beyond stream/);
  });

  it.each([
    [{ n: 'x' }, 'type-mismatch'],
    [offTheMap(1), 'rejected'],
  ])('moves no row to another offset for the sake of %o', async (bad, reason) => {
    const stream = await open('strict', { schema: PLACES, onError: 'return' });
    const result = await stream.append([{ n: 0 }, bad, { n: 2 }]);
    expect([result.offset, reasons(result)]).toEqual([0, ['0 stopped', `1 ${reason}`, '2 stopped']]);
  });

  it('takes no other rows after an append that was never answered', async () => {
    const stream = await open('doubt', { schema: 'n:INT64', retrySeconds: 0 });
    local.fault({ ...APPENDS, kind: 'lost-answer', times: 1 });
    await expect(stream.append([{ n: 0 }])).rejects.toMatchObject({
      result: { failed: [{ mayHaveBeenWritten: true }] },
    });
    await expect(stream.append([{ n: 1 }])).rejects.toThrow(/again with { offset: 0 }/);
    await stream.append(numbered(2), { offset: 0 });
    expect(await local.numbers('doubt')).toEqual([0, 1]);
  });

  it('writes each row once while a fifth of all calls fail', async () => {
    const calm = local.chaos(0.2, 11);
    const stream = await open('chaos');
    for (const page of range(25)) await stream.append(numbered(4, page * 4));
    expect(await stream.finalize()).toBe(100);
    calm();
    expect(await local.numbers('chaos')).toEqual(range(100));
  });
});

describe('an atomic batch', () => {
  const write = (table, rows, options?) => local.pipeline.client.writeBatch(table, rows, { key: 'k', ...options });

  it('shows no row until all are there', async () => {
    let seen: unknown;
    async function* source() {
      yield* numbered(6_000);
      seen = await local.numbers('whole');
      yield { n: 6_000, added: true };
    }
    expect(await write('whole', source())).toMatchObject({ status: 'committed', written: 6_001 });
    expect(seen).toEqual([]);
    expect(await local.numbers('whole')).toEqual(range(6_001));
  });

  it('is written once for each key and table, also by calls that race', async () => {
    const results = await Promise.all(range(4, () => write('keyed', numbered(2))));
    expect(results.map(({ status }) => status).sort()).toEqual(['committed', 'repeat', 'repeat', 'repeat']);
    const commits = local.calls('BatchCommitWriteStreams');
    expect(await write('keyed', numbered(2))).toMatchObject({ status: 'repeat', written: 2 });
    expect(commits.count).toBe(0);
    await write('keyed', [{ n: 2 }], { key: 'other' });
    await write('keyed_too', [{ n: 3 }]);
    expect([await local.numbers('keyed'), await local.numbers('keyed_too')]).toEqual([[0, 1, 2], [3]]);
  });

  it.each([
    [{ n: 'x' }, 'type-mismatch'],
    [offTheMap(1), 'rejected'],
  ])('writes nothing with %o in it, and leaves its key free', async (bad, reason) => {
    const rows = [{ n: 0 }, bad, { n: 2 }];
    const options = { schema: PLACES, onError: 'return' };
    const refused = await write(`bad_${reason}`, rows, options);
    expect([refused.status, refused.written, reasons(refused)]).toEqual(['failed', 0, [`1 ${reason}`]]);
    expect(await local.numbers(`bad_${reason}`)).toEqual([]);
    const skipped = await write(`bad_${reason}`, rows, { ...options, skipInvalidRows: true });
    expect([skipped.status, reasons(skipped)]).toEqual(['committed', [`1 ${reason}`]]);
    expect(await local.numbers(`bad_${reason}`)).toEqual([0, 2]);
  });

  it('writes nothing if its source throws, or if there is nowhere to record its key', async () => {
    function* source() {
      yield { n: 1 };
      throw new Error('The source broke.');
    }
    await expect(write('nothing', source())).rejects.toThrow('The source broke.');
    await expect(write('nothing', [{ n: 1 }], { bucket: 'missing' })).rejects.toThrow(/no bucket missing/);
    expect(await local.numbers('nothing')).toEqual([]);
  });

  const steps = {
    create: { method: 'CreateWriteStream' },
    append: { method: 'AppendRows' },
    finalize: { method: 'FinalizeWriteStream' },
    claim: { service: 'storage', method: 'objects.insert' },
    commit: { method: 'BatchCommitWriteStreams' },
  };
  const deaths = [
    ...Object.keys(steps).map((step) => [step, 'drop']),
    ...['append', 'finalize', 'commit'].map((step) => [step, 'lost-answer']),
  ];
  it.each(deaths)(
    'is written once when a caller dies at the %s step (%s) and another repeats it',
    async (step, kind) => {
      const table = `died_${step}_${kind}`;
      const options = { key: 'k', retrySeconds: 0, skipInvalidRows: true };
      const lift = local.fault({ ...steps[step], kind });
      await expect(write(table, numbered(3), options)).rejects.toThrow();
      lift();
      expect([[], [0, 1, 2]]).toContainEqual(await local.numbers(table));
      expect(await (await local.connect()).writeBatch(table, numbered(3), options)).toMatchObject({ written: 3 });
      expect(await local.numbers(table)).toEqual([0, 1, 2]);
    },
  );

  it('is written once when a caller dies between its commit and its receipt', async () => {
    let lift: () => void;
    const stop = local.pipeline.cloud.onCall(({ method }) => {
      if (method === steps.commit.method) lift = local.fault({ ...steps.claim, kind: 'drop' });
    });
    await expect(write('no_receipt', numbered(3), { retrySeconds: 0 }).finally(stop)).rejects.toThrow();
    lift();
    expect(await write('no_receipt', numbered(3))).toMatchObject({ status: 'repeat' });
    expect(await local.numbers('no_receipt')).toEqual([0, 1, 2]);
  });

  it('says what to do when it cannot tell whether an earlier call committed', async () => {
    local.fault({ ...steps.commit, kind: 'drop', times: 1 });
    await expect(write('lost', [{ n: 1 }], { retrySeconds: 0 })).rejects.toThrow();
    await local.pipeline.query('DROP TABLE ingest.lost');
    await local.pipeline.query('CREATE TABLE ingest.lost (n INT64)');
    await expect(write('lost', [{ n: 1 }])).rejects.toThrow(/If local.ingest.lost lacks the rows, delete gs:/);
  });

  it('is written once while a fifth of all calls fail', async () => {
    const calm = local.chaos(0.2, 5);
    await Promise.all(
      range(8, (n) => write('stormy', numbered(5, (n % 4) * 5), { key: `${n % 4}`, schema: 'n:INT64' })),
    );
    calm();
    expect(await local.numbers('stormy')).toEqual(range(20));
  });
});

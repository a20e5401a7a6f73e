import { createHash, randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readMultipart } from '../../local/storage/multipart.ts';
import { startCloud, startReceiver } from './support.ts';

const simple = { resumable: false };

async function startBucket() {
  const started = await startCloud();
  await started.cloud.provision({ buckets: ['landing'] });
  return { ...started, bucket: started.storage.bucket('landing') };
}

describe('uploads', () => {
  it.each([
    ['multipart', 700_000, simple],
    ['multipart', 0, simple],
    ['resumable', 700_000, {}],
    ['resumable', 0, {}],
    ['chunked', 700_000, { chunkSize: 262_144 }],
    ['chunked', 524_288, { chunkSize: 262_144 }],
  ])('keeps every byte of a %s upload of %i bytes', async (_, size, options) => {
    const { bucket } = await startBucket();
    const bytes = randomBytes(size);
    const file = bucket.file('../a b/é?#%2F.bin');
    await file.save(bytes, { ...options, contentType: 'text/csv', metadata: { metadata: { by: 'é' } } });
    expect((await file.download({ validation: 'crc32c' }))[0].equals(bytes)).toBe(true);
    expect((await file.getMetadata())[0]).toMatchObject({
      name: '../a b/é?#%2F.bin',
      size: String(size),
      contentType: 'text/csv',
      metadata: { by: 'é' },
      md5Hash: createHash('md5').update(bytes).digest('base64'),
    });
  });

  it('resumes from what has arrived, skipping bytes that are sent again', async () => {
    const { bucket } = await startBucket();
    const bytes = randomBytes(300_000);
    const [session] = await bucket.file('a').createResumableUpload();
    const put = (range: string, body?: Buffer) =>
      fetch(session, { method: 'PUT', headers: { 'content-range': `bytes ${range}` }, body, redirect: 'manual' });
    await put('0-262143/*', bytes.subarray(0, 262_144));
    expect((await put('*/*')).headers.get('range')).toBe('bytes=0-262143');
    expect(await bucket.file('a').exists()).toEqual([false]);
    expect((await put('262145-299999/300000', bytes.subarray(262_145))).status).toBe(400);
    expect((await put('1000-299999/300000', bytes.subarray(1000))).status).toBe(200);
    expect((await put('*/*')).status).toBe(200);
    expect((await bucket.file('a').download())[0].equals(bytes)).toBe(true);
  });

  it('splits a multipart body however it is cut into chunks', async () => {
    const piece = fc.constantFrom('\r', '\n', '--', '--edge', 'x', 'é');
    const property = fc.asyncProperty(
      fc.array(piece),
      fc.constantFrom('\n', '\r\n'),
      fc.integer({ min: 1, max: 40 }),
      async (pieces, end, size) => {
        const content = pieces.join('');
        const lines = [
          '--edge',
          'Content-Type: application/json',
          '',
          '{}',
          '--edge',
          'Content-Type: a/b',
          '',
          content,
          '--edge--',
          '',
        ];
        const body = Buffer.from(lines.join(end));
        const chunks = Array.from({ length: Math.ceil(body.length / size) }, (_, at) =>
          body.subarray(at * size, (at + 1) * size),
        );
        const headers = { 'content-type': "multipart/related; boundary='edge'" };
        const parts = await readMultipart(Object.assign(Readable.from(chunks), { headers }) as any);
        expect([String(parts.metadata), parts.contentType, String(await buffer(parts.content))]).toEqual([
          '{}',
          'a/b',
          content,
        ]);
      },
    );
    await fc.assert(property, { seed: 1 });
  });

  it.each([
    ['a wrong checksum', 'a', { crc32c: 'AAAAAA==' }],
    ['a name over 1,024 bytes', 'é'.repeat(513), {}],
    ['custom metadata over 8 KiB', 'a', { metadata: { note: 'x'.repeat(8192) } }],
  ])('refuses %s', async (_, name, metadata) => {
    const { bucket } = await startBucket();
    await expect(bucket.file(name).save('x', { ...simple, metadata })).rejects.toMatchObject({ code: 400 });
    expect((await bucket.getFiles())[0]).toEqual([]);
  });

  it('lets exactly one of several create-if-absent writers win', async () => {
    const { bucket } = await startBucket();
    const claim = (resumable: boolean) =>
      bucket.file('claim').save('x', { resumable, preconditionOpts: { ifGenerationMatch: 0 } });
    const results = await Promise.allSettled([true, false, true, false].map(claim));
    const outcomes = results.map((result: any) => result.reason?.status ?? result.reason?.code ?? 200);
    expect(outcomes.sort()).toEqual([200, 412, 412, 412]);
  });

  it('allows a name one write a second, and forgets the replaced generation', async () => {
    const { cloud, bucket } = await startBucket();
    const write = async (text: string) => {
      const file = bucket.file('a');
      await file.save(text, simple);
      return bucket.file('a', { generation: file.metadata.generation });
    };
    const first = await write('one');
    const rush = await Promise.allSettled([write('x'), write('x')]);
    expect(rush).toContainEqual({ status: 'rejected', reason: expect.objectContaining({ code: 429 }) });
    cloud.clock.advance(1000);
    const second = await write('two');
    expect(String((await second.download())[0])).toBe('two');
    await expect(first.download()).rejects.toMatchObject({ code: 404 });
  });
});

describe('objects', () => {
  it('serves ranges', async () => {
    const { bucket } = await startBucket();
    const file = bucket.file('a');
    await file.save('0123456789', simple);
    const read = async (range: object) => String((await file.download(range))[0]);
    expect([await read({ start: 2, end: 4 }), await read({ start: 8 }), await read({ end: -3 })]).toEqual([
      '234',
      '89',
      '789',
    ]);
    await expect(read({ start: 10 })).rejects.toMatchObject({ code: 416 });
  });

  it('inflates a gzip-encoded object, ignoring the range, unless the reader accepts gzip', async () => {
    const { cloud, bucket } = await startBucket();
    const zipped = gzipSync('0123456789');
    await bucket.file('a').save(zipped, { ...simple, metadata: { contentEncoding: 'gzip' } });
    expect((await bucket.file('a').download({ decompress: false }))[0]).toEqual(zipped);
    const headers = { 'accept-encoding': 'identity', range: 'bytes=0-1' };
    const response = await fetch(`${cloud.endpoints.http}/storage/v1/b/landing/o/a?alt=media`, { headers });
    expect([response.status, response.headers.get('content-length'), await response.text()]).toEqual([
      200,
      null,
      '0123456789',
    ]);
  });

  it('lists in byte order, by prefix, page, offset and folder', async () => {
    const { bucket } = await startBucket();
    const names = ['a/1', 'a/2', 'a/b/3', 'a/b/4', 'a/ｚ', 'a/😀', 'b'];
    const list = async (query: object) => (await bucket.getFiles(query))[0].map(({ name }) => name);
    await bucket.file('gone').save('x', simple);
    expect(await list({})).toEqual(['gone']);
    for (const name of names.toReversed()) await bucket.file(name).save('x', simple);
    await bucket.file('gone').delete();
    expect(await list({})).toEqual(names);
    expect(await list({ startOffset: 'a/2', endOffset: 'a/b/4' })).toEqual(['a/2', 'a/b/3']);
    const [, next, page]: any = await bucket.getFiles({
      prefix: 'a/',
      delimiter: '/',
      maxResults: 3,
      autoPaginate: false,
    });
    expect(page).toMatchObject({ items: [{ name: 'a/1' }, { name: 'a/2' }], prefixes: ['a/b/'] });
    expect(await list(next)).toEqual(['a/ｚ', 'a/😀']);
  });

  it('patches metadata and deletes under preconditions', async () => {
    const { bucket, storage } = await startBucket();
    const file = bucket.file('a');
    await file.save('x', { ...simple, metadata: { metadata: { keep: '1', drop: '2' } } });
    const [patched] = await file.setMetadata({ metadata: { drop: null, add: '3' } }, { ifMetagenerationMatch: 1 });
    expect([patched.metageneration, patched.metadata]).toEqual(['2', { keep: '1', add: '3' }]);
    await expect(file.setMetadata({}, { ifMetagenerationMatch: 1 })).rejects.toMatchObject({ code: 412 });
    await expect(file.delete({ ifGenerationMatch: 1 })).rejects.toMatchObject({ code: 412 });
    await file.delete({ ifGenerationMatch: patched.generation });
    expect([await file.exists(), await bucket.exists(), await storage.bucket('other').exists()]).toEqual([
      [false],
      [true],
      [false],
    ]);
  });

  it('copies, and composes into an object without an MD5 hash', async () => {
    const { bucket } = await startBucket();
    await bucket.file('in/a').save('ab', { ...simple, contentType: 'text/csv' });
    await bucket.file('in/a').move('out/a');
    await bucket.combine(['out/a', 'out/a'], 'both');
    const [both] = await bucket.file('both').getMetadata();
    expect([both.componentCount, both.md5Hash]).toEqual([2, undefined]);
    expect(String((await bucket.file('both').download())[0])).toBe('abab');
    expect((await bucket.file('out/a').getMetadata())[0].contentType).toBe('text/csv');
  });
});

describe('finalize events', () => {
  it('posts a CloudEvent for each generation until it is acknowledged', async () => {
    const { url, requests } = await startReceiver((_, count) => (count === 1 ? 500 : 204));
    const { cloud, bucket } = await startBucket();
    await cloud.provision({ triggers: [{ bucket: 'landing', url }] });
    await bucket.file('sales/表.csv').save('abc', simple);
    await bucket.file('sales/表.csv').setMetadata({ contentType: 'text/plain' });
    await cloud.settle();
    expect(requests).toHaveLength(2);
    expect(requests[1]!.headers).toMatchObject({
      'ce-id': requests[0]!.headers['ce-id'],
      'ce-type': 'google.cloud.storage.object.v1.finalized',
      'ce-source': '//storage.googleapis.com/projects/_/buckets/landing',
      'ce-subject': 'objects/sales/%E8%A1%A8.csv',
    });
    expect(JSON.parse(requests[1]!.body)).toMatchObject({ bucket: 'landing', name: 'sales/表.csv', size: '3' });
  });

  it('notifies a topic of objects under a prefix', async () => {
    const { cloud, bucket, pull } = await startBucket();
    await cloud.provision({
      topics: ['files'],
      subscriptions: [{ name: 'files', topic: 'files' }],
      notifications: [{ bucket: 'landing', topic: 'files', prefix: 'in/' }],
    });
    for (const name of ['in/a', 'out/a', 'in/a']) {
      await bucket.file(name).save('x', simple);
      cloud.clock.advance(1000);
    }
    const events = (await pull('files')).map(({ message }) => message!.attributes!);
    expect(events).toMatchObject([
      { eventType: 'OBJECT_FINALIZE', bucketId: 'landing', objectId: 'in/a' },
      { objectId: 'in/a', overwroteGeneration: events[0]!.objectGeneration },
    ]);
  });
});

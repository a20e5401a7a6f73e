import type { IncomingMessage } from 'node:http';
import { check } from '../kernel/errors.ts';

const MAX_HEAD_BYTES = 1 << 20;
const MALFORMED = 'A multipart upload must have two parts: JSON metadata, then the content.';

interface Multipart {
  metadata: Buffer;
  contentType: string | undefined;
  content: AsyncIterable<Buffer>;
}

/** Splits a multipart upload without holding its content. The Node client ends lines with CRLF, and gcloud with LF. */
export async function readMultipart(request: IncomingMessage): Promise<Multipart> {
  const boundary = /boundary=["']?([^"';]+)/.exec(request.headers['content-type'] ?? '')?.[1];
  check(boundary, 'A multipart upload needs a boundary in its Content-Type.');
  const delimiter = `--${boundary.replace(/\W/g, '\\$&')}`;
  const headers = String.raw`(?:[^\r\n]+\1)*`;
  const headPattern = new RegExp(String.raw`^\s*${delimiter}(\r?\n)${headers}\1([^]*?)\1${delimiter}\1(${headers})\1`);

  const chunks: AsyncIterableIterator<Buffer> = request.iterator({ destroyOnReturn: false });
  let pending = Buffer.alloc(0);
  let head: RegExpExecArray | null = null;
  while (!head) {
    const { done, value } = await chunks.next();
    check(!done && pending.length < MAX_HEAD_BYTES, MALFORMED);
    pending = Buffer.concat([pending, value]);
    head = headPattern.exec(pending.toString('latin1'));
  }
  const [whole, lineEnd, metadata = '', contentHeaders = ''] = head;
  const closing = `${lineEnd}--${boundary}--`;

  async function* content(): AsyncGenerator<Buffer> {
    let held = pending.subarray(whole.length);
    for await (const chunk of chunks) {
      // The closing delimiter, and a line end after it, may straddle chunks.
      const safe = Math.max(held.length - closing.length - 2, 0);
      yield held.subarray(0, safe);
      held = Buffer.concat([held.subarray(safe), chunk]);
    }
    const end = held.lastIndexOf(closing);
    check(end >= 0, MALFORMED);
    yield held.subarray(0, end);
  }

  return {
    metadata: Buffer.from(metadata, 'latin1'),
    contentType: /^content-type: *(.+)/im.exec(contentHeaders)?.[1],
    content: content(),
  };
}

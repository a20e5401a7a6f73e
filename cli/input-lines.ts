import { open } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { ConfigError, messageOf, SluiceError } from '../shared/errors.ts';

/** The most that Pub/Sub takes in a message. */
const MESSAGE_BYTES = 10_000_000;
const LF = 0x0a;

/** Opens a file that the user named, or standard input for `-`. */
export async function openInput(file: string): Promise<Readable> {
  if (file === '-') return process.stdin;
  const handle = await open(file).catch((cause) => {
    throw new ConfigError(cause.code === 'ENOENT' ? `There is no file ${file}.` : messageOf(cause), { cause });
  });
  if (!(await handle.stat()).isDirectory()) return handle.createReadStream();
  await handle.close();
  throw new ConfigError(`${file} is a folder. Name a file.`);
}

/** Each line that is not blank, as its own bytes, so that a broken one reaches its dead letter unchanged. */
export async function* linesOf(input: AsyncIterable<Buffer>): AsyncGenerator<{ line: number; bytes: Buffer }> {
  let line = 1;
  let pieces: Buffer[] = [];
  let size = 0;
  const add = (piece: Buffer): void => {
    pieces.push(piece);
    size += piece.length;
    if (size <= MESSAGE_BYTES) return;
    throw new SluiceError(`Line ${line} is over the 10 MB that a message holds. Split it, or use \`sluice drop\`.`);
  };
  function* finish(): Generator<{ line: number; bytes: Buffer }> {
    const bytes = Buffer.concat(pieces);
    if (bytes.some((byte) => byte > 0x20)) yield { line, bytes: bytes.at(-1) === 0x0d ? bytes.subarray(0, -1) : bytes };
    [pieces, size] = [[], 0];
    line++;
  }
  for await (const chunk of input) {
    let start = 0;
    for (let end = chunk.indexOf(LF); end >= 0; end = chunk.indexOf(LF, start)) {
      add(chunk.subarray(start, end));
      yield* finish();
      start = end + 1;
    }
    add(chunk.subarray(start));
  }
  yield* finish();
}

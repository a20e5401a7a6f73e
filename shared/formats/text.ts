import { isAscii } from 'node:buffer';
import { analyse } from 'chardet';
import iconv from 'iconv-lite';
import { plainBlocks } from './bytes.ts';
import { FileRefusal } from './refusal.ts';

/** In hex, how files begin that are zip, xls, Parquet, Avro, PDF, PNG, JPEG, bzip2, zstd or xz. */
const NOT_TEXT =
  /^(?:504b0304|d0cf11e0|5041523115|4f626a01|255044462d|89504e47|ffd8ff|425a68..314159|28b52ffd|fd377a58)/;
/** Names and codes are too little to tell these from Western European, so they are read only when `encoding` asks. */
const OTHER_LATIN = /^(?:ISO-8859-[29]|windows-125[0478])$/;
const NOT_ASCII = /[^\r -~]/;
const OPENING_WORDS = 10;
const SAMPLE_BYTES = 4096;
/** chardet is sure of UTF-8 only after four characters that are not ASCII. */
const SAMPLE_REPEATS = 4;

/** The opening words, and those that are not plain ASCII. The rest say nothing, and would drown these out. */
function sampleOf(bytes: Buffer): Buffer {
  const words = bytes.toString('latin1').split(/[\t\n ,;]/);
  const last = words.pop()!;
  const telling = words.filter((word, index) => index < OPENING_WORDS || NOT_ASCII.test(word));
  // The last word may be cut off within a character, so it counts only when there is no other.
  if (!telling.some((word) => NOT_ASCII.test(word))) telling.push(last);
  return Buffer.from(`${telling.join(' ')} `.repeat(SAMPLE_REPEATS), 'latin1').subarray(0, SAMPLE_BYTES);
}

/** Call the result with each block, then with none. */
function decoderFor(encoding: string): (block?: Buffer) => string {
  if (!iconv.encodingExists(encoding)) {
    throw new FileRefusal(`There is no encoding called "${encoding}". Correct \`encoding\`.`, 'encoding');
  }
  const decoder = iconv.getDecoder(encoding, { fatal: true });
  return (block) => {
    try {
      return block ? decoder.write(block) : (decoder.end() ?? '');
    } catch {
      throw new FileRefusal(
        `The file is truncated, or holds bytes that are not ${encoding}. ` +
          'Set `encoding` to the one that it has, or save it as UTF-8.',
        'encoding',
      );
    }
  };
}

/**
 * Turns a stream of bytes into pieces of text, without gzip or a byte order mark.
 * Throws a `FileRefusal` rather than replace a character; the stream's own errors pass through.
 *
 * @example for await (const text of readText(createReadStream(path))) process.stdout.write(text);
 */
export async function* readText(bytes: AsyncIterable<Buffer>, encoding?: string): AsyncGenerator<string> {
  let decode = encoding ? decoderFor(encoding) : undefined;
  let isFirst = true;
  const blocks = plainBlocks(bytes);
  for await (const block of blocks) {
    if (isFirst && NOT_TEXT.test(block.toString('hex', 0, 8))) {
      throw new FileRefusal(
        'The file is binary, not text. Set `sourceFormat`, or correct its extension.',
        'sourceFormat',
      );
    }
    isFirst = false;
    if (decode) yield decode(block);
    else if (isAscii(block) && !block.subarray(0, 2).includes(0)) yield block.toString('latin1');
    else {
      // Only the first bytes that are not ASCII show the encoding, however late they come.
      const next = await blocks.next();
      const both = next.done ? block : Buffer.concat([block, next.value]);
      const match = analyse(sampleOf(both)).find(({ name }) => !OTHER_LATIN.test(name));
      if (!match) throw new FileRefusal('The encoding is not clear. Set `encoding`, or save as UTF-8.', 'encoding');
      decode = decoderFor(match.name);
      yield decode(both);
    }
  }
  if (decode) yield decode();
}

import { isAscii } from 'node:buffer';
import { analyse } from 'chardet';
import iconv from 'iconv-lite';
import { plainBlocks } from './bytes.ts';
import { FileRefusal } from './refusal.ts';

/** In hex, how files begin that are zip, xls, Parquet, Avro, PDF, PNG, JPEG, bzip2, zstd or xz. */
const NOT_TEXT =
  /^(?:504b0304|d0cf11e0|5041523115|4f626a01|255044462d|89504e47|ffd8ff|425a68..314159|28b52ffd|fd377a58)/;

/** chardet ranks by language, and so can put a code page above the Unicode that the bytes are valid in. */
function detect(bytes: Buffer): string {
  const matches = analyse(bytes);
  return (matches.find(({ name }) => name.startsWith('UTF-')) ?? matches[0])?.name ?? 'UTF-8';
}

/** Call the result with each block, then with none. */
function decoderFor(encoding: string): (block?: Buffer) => string {
  if (!iconv.encodingExists(encoding)) {
    throw new FileRefusal(`There is no encoding called "${encoding}". Correct \`encoding\`.`);
  }
  const decoder = iconv.getDecoder(encoding, { fatal: true });
  return (block) => {
    try {
      return block ? decoder.write(block) : (decoder.end() ?? '');
    } catch {
      throw new FileRefusal(
        `The file is truncated, or holds bytes that are not ${encoding}. ` +
          'Set `encoding` to the one that it has, or save it as UTF-8.',
      );
    }
  };
}

/**
 * Turns a stream of bytes into pieces of text, without gzip or a byte order mark.
 * Throws a `FileRefusal` rather than replace a character; the stream's own errors pass through.
 *
 * @param onDetect Hears which encoding was chosen, if none was given and the text is not ASCII.
 * @example for await (const text of readText(createReadStream(path))) process.stdout.write(text);
 */
export async function* readText(
  bytes: AsyncIterable<Buffer>,
  encoding?: string,
  onDetect?: (encoding: string) => void,
): AsyncGenerator<string> {
  let decode = encoding ? decoderFor(encoding) : undefined;
  let isFirst = true;
  for await (const block of plainBlocks(bytes)) {
    if (isFirst && NOT_TEXT.test(block.toString('hex', 0, 8))) {
      throw new FileRefusal('The file is binary, not text. Set `sourceFormat`, or correct its extension.');
    }
    isFirst = false;
    // ASCII reads the same in every encoding but UTF-16 and UTF-32, which put a zero beside each character.
    if (!decode && (!isAscii(block) || block.subarray(0, 2).includes(0))) {
      const detected = detect(block);
      onDetect?.(detected);
      decode = decoderFor(detected);
    }
    yield decode ? decode(block) : block.toString('latin1');
  }
  if (decode) yield decode();
}

import { isAscii, isUtf8 } from 'node:buffer';
import { plainBlocks } from './bytes.ts';
import { FileRefusal } from './refusal.ts';

type Decode = (block?: Buffer) => string;

/** In hex, how files begin that are zip, xls, Parquet, Avro, PDF, PNG, JPEG, bzip2, zstd or xz. */
const NOT_TEXT =
  /^(?:504b0304|d0cf11e0|5041523115|4f626a01|255044462d|89504e47|ffd8ff|425a68..314159|28b52ffd|fd377a58)/;
/** Encodings whose structure gives them away. Those with one byte a letter can only be guessed at. */
const RECOGNISABLE = /^(?:UTF-16|UTF-32|Shift_JIS|GB18030|Big5|EUC-)/;
/** Western words never have this many accented letters in a row; Cyrillic, Greek and Arabic ones do. */
const OTHER_SCRIPT = /[\xC0-\xFF]{4}/;

async function detectEncoding(sample: Buffer, isWhole: boolean): Promise<string> {
  const wholeCharacters = isWhole
    ? sample
    : sample.subarray(
        0,
        sample.findLastIndex((byte) => byte >> 6 !== 0b10),
      );
  if (isUtf8(wholeCharacters) && !sample.subarray(0, 4).includes(0)) return 'UTF-8';
  const { analyse } = await import('chardet');
  const match = analyse(sample).find(({ name, confidence }) => RECOGNISABLE.test(name) && confidence > 50);
  if (match) return match.name;
  if (!OTHER_SCRIPT.test(sample.toString('latin1'))) return 'windows-1252';
  throw new FileRefusal(
    'The text is neither UTF-8 nor Western European. Set `encoding`, or save it as UTF-8.',
    'encoding',
  );
}

async function decoderFor(encoding: string): Promise<Decode> {
  const refuse = (cause: string): never => {
    throw new FileRefusal(`${cause} Set \`encoding\` to the one that the file has, or save it as UTF-8.`, 'encoding');
  };
  const invalid = `The file is truncated, or holds bytes that are not ${encoding}.`;
  if (/^utf-?8$/i.test(encoding)) {
    const decoder = new TextDecoder('utf-8', { fatal: true });
    return (block) => {
      try {
        return decoder.decode(block, { stream: block !== undefined });
      } catch {
        return refuse(invalid);
      }
    };
  }
  const iconv = await import('iconv-lite');
  if (!iconv.encodingExists(encoding)) refuse(`There is no encoding called "${encoding}".`);
  const decoder = iconv.getDecoder(encoding);
  return (block) => {
    const text = block ? decoder.write(block) : (decoder.end() ?? '');
    return text.includes('\uFFFD') && !/^utf/i.test(encoding) ? refuse(invalid) : text;
  };
}

/**
 * Turns a stream of bytes into pieces of text, without gzip or a byte order mark.
 * Throws a `FileRefusal` rather than replace a character; the stream's own errors pass through.
 *
 * @example for await (const text of readText(createReadStream(path))) process.stdout.write(text);
 */
export async function* readText(bytes: AsyncIterable<Buffer>, encoding?: string): AsyncGenerator<string> {
  let decode = encoding ? await decoderFor(encoding) : undefined;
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
    else if (isAscii(block) && !block.includes(0)) yield block.toString('latin1');
    else {
      // Only the first bytes that are not ASCII show the encoding, however late they come.
      const next = await blocks.next();
      const sample = next.done ? block : Buffer.concat([block, next.value]);
      decode = await decoderFor(await detectEncoding(sample, next.done === true));
      yield decode(sample);
    }
  }
  if (decode) yield decode();
}

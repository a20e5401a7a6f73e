import { once } from 'node:events';
import { styleText } from 'node:util';

/** Characters that move the cursor, start an escape sequence or reorder the text around them. */
const CONTROLS = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };
/** Stands for ESC in Sluice's own colours until the text around them has been made safe. Data cannot guess it. */
const OWN_ESCAPE = `<${crypto.randomUUID()}>`;

let status = '';

/** Spells out control characters as JSON does, except those in `keep`. */
export function printable(text: string, keep = ''): string {
  return text.replace(CONTROLS, (char) =>
    keep.includes(char) ? char : (SHORT_ESCAPES[char] ?? `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`),
  );
}

/** Styles text for `print` or `note`, which drop the style where there is no terminal to show it. */
export function paint(style: Parameters<typeof styleText>[0], text: string): string {
  return styleText(style, text, { validateStream: false }).replace(
    // biome-ignore lint/suspicious/noControlCharactersInRegex: only the styles at both ends are ours
    /^(?:\x1b\[\d+m)+|(?:\x1b\[\d+m)+$/g,
    (codes) => codes.replaceAll('\x1b', OWN_ESCAPE),
  );
}

const OWN_STYLES = new RegExp(`${OWN_ESCAPE}(\\[\\d+m)`, 'g');

function render(text: string, stream: NodeJS.WriteStream): string {
  return printable(text, '\n').replace(OWN_STYLES, stream.isTTY && stream.hasColors() ? '\x1b$1' : '');
}

/** Writes a line of results to standard output. It may hold anyone's text. */
export function print(line = ''): void {
  aboveStatus(() => process.stdout.write(`${render(line, process.stdout)}\n`));
}

/** Writes a line for the person watching to standard error. It may hold anyone's text. */
export function note(line = ''): void {
  aboveStatus(() => process.stderr.write(`${render(line, process.stderr)}\n`));
}

/** Streams text to standard output, no faster than it is read. Only a terminal has control characters spelled out. */
export async function printAll(pieces: AsyncIterable<string>): Promise<void> {
  const { stdout } = process;
  let pending = '';
  const flush = async (): Promise<void> => {
    const text = stdout.isTTY ? render(pending, stdout) : pending.replace(OWN_STYLES, '');
    pending = '';
    if (!aboveStatus(() => stdout.write(text))) await once(stdout, 'drain');
  };
  try {
    for await (const piece of pieces) {
      pending += piece;
      if (pending.length >= 65_536) await flush();
    }
  } finally {
    await flush();
  }
}

/** Shows one line that later output does not scroll away, on a terminal. The empty string removes it. */
export function showStatus(line: string): void {
  aboveStatus(() => {
    status = printable(line).slice(0, (process.stderr.columns || 80) - 1);
  });
}

function aboveStatus<T>(write: () => T): T {
  if (status) process.stderr.write('\r\x1b[2K');
  const result = write();
  if (status) process.stderr.write(status);
  return result;
}

/** @example plural(1200, 'row') // '1,200 rows' */
export function plural(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}

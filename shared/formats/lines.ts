import { checkRecordLength, FILE_LIMITS } from './limits.ts';

export type Newline = '\n' | '\r';

const HEAD_LINES = 300;
const HEAD_CHARACTERS = 1_000_000;

/** The first few hundred filled lines of a text, from which its dialect is worked out. */
export async function readHead(texts: AsyncIterable<string>): Promise<string> {
  let head = '';
  let lines = 0;
  for await (const text of texts) {
    for (const { index, 0: content } of text.matchAll(/[^\s,;][^\r\n]*/g)) {
      const end = index + content.length;
      if (end < text.length && ++lines === HEAD_LINES) return head + text.slice(0, end);
    }
    head += text;
    if (head.length > HEAD_CHARACTERS) break;
  }
  return head;
}

/** `\n` serves files with `\n`, `\r\n` or both. Old Mac files have `\r`, and keep `\n` for breaks inside quotes. */
export function newlineOf(head: string): Newline {
  const unquoted = head.replace(/"[^"]*"/g, '');
  return countOf(unquoted.replace(/\r?\r\n/g, '\n'), '\r') > countOf(unquoted, '\n') ? '\r' : '\n';
}

export function countOf(text: string, character: string): number {
  let count = 0;
  for (let at = text.indexOf(character); at >= 0; at = text.indexOf(character, at + 1)) count++;
  return count;
}

/** Cuts text that arrives in arbitrary pieces into items, such as rows. */
export interface Splitter<Item> {
  /** The line on which the text that is not yet taken starts. */
  readonly line: number;
  /** Adds the finished items at the start of `text` to `items`, and returns how many characters they took. */
  take(text: string, isLast: boolean, items: Item[]): number;
}

export async function* split<Item>(texts: AsyncIterable<string>, splitter: Splitter<Item>): AsyncGenerator<Item[]> {
  let pending = '';
  let retryAt = 0;
  for await (const text of texts) {
    pending += text;
    if (pending.length < retryAt) continue;
    const items: Item[] = [];
    pending = pending.slice(splitter.take(pending, false, items));
    checkRecordLength(pending.length, splitter.line);
    // An unfinished item is read again from its start. Waiting until the text has doubled keeps that linear.
    retryAt = Math.min(pending.length * 2, FILE_LIMITS.recordCharacters + 1);
    if (items.length > 0) yield items;
  }
  const items: Item[] = [];
  splitter.take(pending, true, items);
  if (items.length > 0) yield items;
}

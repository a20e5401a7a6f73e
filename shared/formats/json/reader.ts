import { newlineOf, readHead, split } from '../lines.ts';
import type { FileReader } from '../types.ts';
import { LineSplitter, ValueSplitter } from './splitters.ts';

/** The content decides, because `.json` is a common name for both layouts. */
function hasRecordPerLine(head: string): boolean {
  const lines = head.split(/[\r\n]/).map((line) => line.trim());
  const [first = '', second = '', ...others] = lines.filter((line) => line !== '');
  const isRecord = (line: string): boolean => line.startsWith('{') && line.endsWith('}');
  if (first.endsWith('},')) return false;
  if (isRecord(first)) return second !== '' || !first.includes('}{');
  // Either the first record goes on in the next line, or the first line is broken and records follow it.
  const goesOn = first.startsWith('[') ? !first.endsWith(']') : /^["}]/.test(second);
  return !goesOn && [second, ...others.slice(0, 3)].some(isRecord);
}

export async function openJson(texts: () => AsyncIterable<string>): Promise<FileReader> {
  const head = await readHead(texts());
  const newline = newlineOf(head);
  const Splitter = hasRecordPerLine(head) ? LineSplitter : ValueSplitter;
  return { notes: [], batches: () => split(texts(), new Splitter(newline)) };
}

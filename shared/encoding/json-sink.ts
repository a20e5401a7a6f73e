import { spellDate, spellTimestamp } from '../types/calendar.ts';
import type { Stored, StoredRange } from '../types/stored.ts';
import { ByteWriter, type Span } from './byte-writer.ts';
import { type Column, Wire } from './layout.ts';
import type { RowSink } from './row-sink.ts';

const COMMA = 0x2c;

/** Writes rows as lines of JSON, for load jobs and insertAll. */
export class JsonSink extends ByteWriter implements RowSink {
  /** @param reader A load job takes a JSON column's value as it is, and insertAll takes its text in a string. */
  constructor(private readonly reader: 'load' | 'insertAll') {
    super();
  }

  /** The lines written since the last call. */
  take(): Buffer {
    const span: Span = { bytes: this.bytes, start: 0, end: 0 };
    this.takeInto(span);
    return span.bytes.subarray(span.start, span.end);
  }

  openRecord(column: Column | undefined): number {
    if (column && !column.isRepeated) this.name(column);
    this.write('{');
    return 0;
  }

  closeRecord(_opened: number, isRow: boolean): void {
    this.close(isRow ? '}\n' : '},');
  }

  openList(column: Column): void {
    this.name(column);
    this.write('[');
  }

  closeList(): void {
    this.close('],');
  }

  value(column: Column, stored: Stored): void {
    if (column.bounds) {
      const { start, end } = stored as StoredRange;
      this.openRecord(column);
      if (start !== undefined) this.value(column.bounds[0]!, start);
      if (end !== undefined) this.value(column.bounds[1]!, end);
      this.close('},');
      return;
    }
    if (!column.isRepeated) this.name(column);
    this.write(this.spell(column, stored));
    this.write(',');
  }

  private spell(column: Column, stored: Stored): string {
    switch (column.wire) {
      case Wire.text:
        return column.isJson && this.reader === 'load' ? (stored as string) : JSON.stringify(stored);
      case Wire.bytes:
        return `"${(stored as Buffer).toString('base64')}"`;
      case Wire.integer:
        if (column.field.type === 'TIMESTAMP') return `"${spellTimestamp(stored as number | bigint)}"`;
        return `"${column.field.type === 'DATE' ? spellDate(stored as number) : stored}"`;
      default:
        return typeof stored === 'boolean' || Number.isFinite(stored) ? `${stored}` : `"${stored}"`;
    }
  }

  private name(column: Column): void {
    // A column's name holds no quote or backslash.
    this.write('"');
    this.write(column.field.name);
    this.write('":');
  }

  private close(text: string): void {
    if (this.bytes[this.at - 1] === COMMA) this.at--;
    this.write(text);
  }

  private write(text: string): void {
    this.reserve(ByteWriter.roomFor(text));
    this.utf8(text);
  }
}

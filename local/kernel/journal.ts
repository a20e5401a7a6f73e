import { closeSync, ftruncateSync, openSync, readSync, renameSync, writeFileSync } from 'node:fs';

const TAB = 9;
const NEWLINE = 10;
const READ_BYTES = 1 << 20;
const TOLERATED_WASTE_BYTES = 16 << 20;

/**
 * A durable map with keys in memory and JSON values on disk. Each change appends a line, `key TAB value`, before it
 * returns, so it outlives a killed process. A line without a value is a deletion.
 */
export class Journal<Value> {
  readonly #path: string;
  readonly #lines = new Map<string, { offset: number; length: number }>();
  #file: number;
  #bytes = 0;
  #liveBytes = 0;

  constructor(path: string) {
    this.#path = path;
    this.#file = openSync(path, 'a+');
    this.#load();
  }

  get size(): number {
    return this.#lines.size;
  }

  /** In the order in which they were first set. */
  keys(): IterableIterator<string> {
    return this.#lines.keys();
  }

  has(key: string): boolean {
    return this.#lines.has(key);
  }

  get(key: string): Value | undefined {
    const place = this.#lines.get(key);
    if (!place) return undefined;
    const line = this.#read(place.offset, place.length);
    return JSON.parse(line.toString('utf8', line.indexOf(TAB) + 1));
  }

  set(key: string, value: Value): void {
    this.write([[key, value]]);
  }

  delete(key: string): void {
    this.write([[key, undefined]]);
  }

  /** Makes many changes in one system call. */
  write(changes: [key: string, value: Value | undefined][]): void {
    const lines = Buffer.from(
      changes.map(([key, value]) => `${JSON.stringify(key)}\t${JSON.stringify(value) ?? ''}\n`).join(''),
    );
    try {
      writeFileSync(this.#file, lines);
    } catch (error) {
      ftruncateSync(this.#file, this.#bytes);
      throw error;
    }
    this.#index(lines);
    if (this.#bytes > 2 * this.#liveBytes + TOLERATED_WASTE_BYTES) this.#compact();
  }

  close(): void {
    closeSync(this.#file);
    // The system reuses descriptors: a late write must fail rather than land in another file.
    this.#file = -1;
  }

  #load(): void {
    for (let window = READ_BYTES; ; ) {
      const chunk = this.#read(this.#bytes, window);
      const before = this.#bytes;
      this.#index(chunk);
      if (chunk.length < window) break;
      if (this.#bytes === before) window *= 2;
    }
    // A last line without its end was cut short by a kill, and so was never acknowledged.
    ftruncateSync(this.#file, this.#bytes);
  }

  #index(chunk: Buffer): void {
    for (let start = 0, end = chunk.indexOf(NEWLINE); end >= 0; start = end + 1, end = chunk.indexOf(NEWLINE, start)) {
      const tab = chunk.indexOf(TAB, start);
      const key: string = JSON.parse(chunk.toString('utf8', start, tab));
      const length = end + 1 - start;
      this.#liveBytes -= this.#lines.get(key)?.length ?? 0;
      if (tab + 1 === end) {
        this.#lines.delete(key);
      } else {
        this.#lines.set(key, { offset: this.#bytes, length });
        this.#liveBytes += length;
      }
      this.#bytes += length;
    }
  }

  #read(offset: number, length: number): Buffer {
    const buffer = Buffer.allocUnsafe(length);
    return buffer.subarray(0, readSync(this.#file, buffer, 0, length, offset));
  }

  #compact(): void {
    const draft = `${this.#path}.new`;
    const file = openSync(draft, 'w');
    for (const { offset, length } of this.#lines.values()) writeFileSync(file, this.#read(offset, length));
    closeSync(file);
    closeSync(this.#file);
    renameSync(draft, this.#path);
    this.#file = openSync(this.#path, 'a+');
    this.#bytes = 0;
    for (const place of this.#lines.values()) {
      place.offset = this.#bytes;
      this.#bytes += place.length;
    }
  }
}

import { createHash, randomUUID } from 'node:crypto';
import { appendFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { crc32c } from '@node-rs/crc32';
import type { StoredObject } from '../kernel/object-store.ts';

export type Content = Pick<StoredObject, 'size' | 'crc32c' | 'md5Hash' | 'componentCount'>;

/** The bytes of an object that is still being uploaded, on disk, with their running checksums. */
export class Draft {
  readonly path: string;
  size = 0;
  readonly #md5 = createHash('md5');
  #crc = 0;

  constructor(directory: string) {
    this.path = join(directory, randomUUID());
    appendFileSync(this.path, '');
  }

  /** Takes bytes that start at `offset`. Those that it already has are skipped, since a resumed upload may repeat some. */
  async append(bytes: AsyncIterable<Buffer>, offset = this.size): Promise<void> {
    let position = offset;
    for await (const chunk of bytes) {
      const fresh = chunk.subarray(this.size - position);
      position += chunk.length;
      if (fresh.length === 0) continue;
      appendFileSync(this.path, fresh);
      this.#md5.update(fresh);
      this.#crc = crc32c(fresh, this.#crc);
      this.size += fresh.length;
    }
  }

  content(): Content {
    const crc = Buffer.alloc(4);
    crc.writeUInt32BE(this.#crc);
    return { size: String(this.size), crc32c: crc.toString('base64'), md5Hash: this.#md5.copy().digest('base64') };
  }

  discard(): void {
    rmSync(this.path, { force: true });
  }
}

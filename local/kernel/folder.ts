import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Journal } from './journal.ts';
import { lockFolder } from './lock.ts';

const FORMAT = '1';

/** Where services keep their state. Without a `dataDir` it is a temporary folder that goes when the cloud closes. */
export class DataFolder {
  readonly persistent: boolean;
  readonly #root: string;
  readonly #unlock: () => void;
  readonly #journals: Journal<unknown>[] = [];

  constructor(dataDir: string | undefined) {
    this.persistent = dataDir !== undefined;
    const isNew = dataDir !== undefined && mkdirSync(dataDir, { recursive: true }) !== undefined;
    // The folder holds people's payloads, which must not slip into a commit.
    if (isNew) writeFileSync(join(dataDir, '.gitignore'), '*\n');
    this.#root = realpathSync(dataDir ?? mkdtempSync(join(tmpdir(), 'sluice-cloud-')));
    const marker = join(this.#root, 'cloud-format');
    const format = existsSync(marker) ? readFileSync(marker, 'utf8').trim() : '';
    if (format && format !== FORMAT) {
      throw new Error(
        `${this.#root} holds local data in format ${format}, and this version reads format ${FORMAT}. Use the version that wrote it, or another folder.`,
      );
    }
    this.#unlock = lockFolder(this.#root);
    if (!format) writeFileSync(marker, FORMAT);
  }

  /** The path of a subfolder, made if need be. */
  directory(name: string): string {
    const path = join(this.#root, name);
    mkdirSync(path, { recursive: true });
    return path;
  }

  /** Opens the durable map of one resource. Names can be too long for a file, or differ only in case. */
  journalOf<Value>(resource: string): Journal<Value> {
    return this.journal(createHash('sha1').update(resource).digest('hex'));
  }

  /** Opens a durable map, which closes with the folder. */
  journal<Value>(name: string): Journal<Value> {
    const journal = new Journal<Value>(join(this.directory('journals'), name));
    this.#journals.push(journal);
    return journal;
  }

  close(): void {
    for (const journal of this.#journals) journal.close();
    this.#unlock();
    if (!this.persistent) rmSync(this.#root, { recursive: true, force: true });
  }
}

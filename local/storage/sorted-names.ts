/** A bucket's object names in the order of their UTF-8 bytes, which is how Cloud Storage lists them. */
export class SortedNames {
  readonly #keys: string[];

  constructor(names: string[]) {
    this.#keys = names.map(sortKey).sort();
  }

  add(name: string): void {
    this.#keys.splice(this.#rank(name), 0, sortKey(name));
  }

  remove(name: string): void {
    this.#keys.splice(this.#rank(name), 1);
  }

  /** The names with a prefix, from the latest of `starts` up to but not including `end`. */
  *range(prefix: string, starts: string[] = [], end?: string): Generator<string> {
    const stop = end ? this.#rank(end) : this.#keys.length;
    for (let index = Math.max(...[prefix, ...starts].map((start) => this.#rank(start))); index < stop; index++) {
      const name = Buffer.from(this.#keys[index]!, 'latin1').toString();
      if (!name.startsWith(prefix)) return;
      yield name;
    }
  }

  #rank(name: string): number {
    const key = sortKey(name);
    let low = 0;
    for (let high = this.#keys.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (this.#keys[middle]! < key) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

function sortKey(name: string): string {
  return Buffer.from(name).toString('latin1');
}

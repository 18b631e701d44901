// Which files in a local folder pull has written, and from which version. Without this, files are compared by content.
import { readFileSync } from 'node:fs';
import { writeAtomically } from '../core/atomic-write.js';

/** The stamps there and here when the two files were last alike, and how the local one came to be. */
export type Alike = [there: string, here: string, origin?: 'pulled' | 'found'];

const WRITTEN_AT_ONCE = 32 * 1024;

/** The file is a JSON list of `[PATH, Alike]`, one to a line, so that a long one never has to be held as a whole. */
export class PullRecord {
  readonly #path: string;
  /** One string takes a third of the memory of a list of three. */
  readonly #entries = new Map<string, string>();
  #hasChanged = false;

  constructor(path: string) {
    this.#path = path;
    try {
      for (const [file, alike] of entriesIn(readFileSync(path))) this.#entries.set(file, alike.join(' '));
    } catch {
      this.#entries.clear();
    }
  }

  get(path: string): Alike | undefined {
    return this.#entries.get(path)?.split(' ') as Alike | undefined;
  }

  set(path: string, alike: Alike): void {
    const text = alike.join(' ');
    if (this.#entries.get(path) === text) return;
    this.#entries.set(path, text);
    this.#hasChanged = true;
  }

  save(): void {
    if (!this.#hasChanged) return;
    try {
      writeAtomically(this.#path, this.#pieces());
      this.#hasChanged = false;
    } catch {
      // It is only a cache.
    }
  }

  *#pieces(): Generator<string> {
    let piece = '[';
    let separator = '';
    for (const [path, text] of this.#entries) {
      piece += separator + JSON.stringify([path, text.split(' ')]);
      separator = ',\n';
      if (piece.length < WRITTEN_AT_ONCE) continue;
      yield piece;
      piece = '';
    }
    yield `${piece}]`;
  }
}

/** The first release wrote all entries on one line. */
function* entriesIn(json: Buffer): Generator<[string, Alike]> {
  // Without the outer brackets, and the comma that ends a line.
  for (let at = 1; at < json.length; ) {
    const newline = json.indexOf('\n', at);
    const end = newline < 0 ? json.length : newline;
    yield* JSON.parse(`[${json.toString('utf8', at, end - 1)}]`);
    at = end + 1;
  }
}

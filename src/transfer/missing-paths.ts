import { SortieError } from '../core/errors.js';

/** The run has nothing at some of the paths that were named. It reads as the error of the first. */
export class MissingPaths extends SortieError {
  readonly #byPath: ReadonlyMap<string, SortieError>;

  constructor(byPath: ReadonlyMap<string, SortieError>) {
    const [first] = byPath.values();
    super('not_found', first?.message ?? '', { hint: first?.hint ?? undefined });
    this.#byPath = byPath;
  }

  /** Undefined unless this path, as it was given, is one of them. */
  errorFor(path: string): SortieError | undefined {
    return this.#byPath.get(path);
  }
}

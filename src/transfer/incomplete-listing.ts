import { SortieError } from '../core/errors.js';

/** Some of a run's folders could not be listed. `files` are those in the others. */
export class IncompleteListing extends SortieError {
  constructor(
    readonly files: { path: string; size: number }[],
    { code, message, hint }: SortieError,
  ) {
    super(code, message, { hint: hint ?? undefined });
  }
}

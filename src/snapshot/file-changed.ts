import { SortieError } from '../core/errors.js';

/** A file was edited between the snapshot and its upload. Taking the snapshot again may succeed. */
export class FileChangedError extends SortieError {
  constructor(path: string) {
    super('conflict', `${JSON.stringify(path)} changed while it was being uploaded.`, {
      hint: 'Wait until it is written, or list it in .sortieignore.',
    });
  }
}

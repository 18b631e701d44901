// What sortie needs of the machine that it runs on.
import { SortieError } from './errors.js';

export function requireSupportedSystem(): void {
  if (process.platform !== 'win32') return;
  throw new SortieError('usage', 'sortie does not support Windows: it needs Unix sockets and shared SSH connections.', {
    hint: 'Use it inside WSL (`wsl --install`), with Node and sortie installed there.',
  });
}

/** Like `process.cwd()`, with a plain error. */
export function currentFolder(): string {
  try {
    return process.cwd();
  } catch (cause) {
    throw currentFolderError(cause);
  }
}

export const currentFolderError = (cause: unknown): SortieError =>
  new SortieError('usage', 'The current folder has been deleted, or cannot be reached.', {
    hint: 'Change to a folder that exists. If this one was made again, `cd "$PWD"` enters the new one.',
    cause,
  });

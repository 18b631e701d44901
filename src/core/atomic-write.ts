import { closeSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

interface WriteOptions {
  mode?: number;
  /** For the folder, which is made if it is missing. */
  folderMode?: number;
}

/** Writes a file so that readers see the old content or the new, never a part. */
export function writeAtomically(
  path: string,
  content: string | Uint8Array | Iterable<string>,
  options: WriteOptions = {},
): void {
  const { mode = 0o666, folderMode = 0o777 } = options;
  // Not from node:crypto, which would slow the CLI's start.
  const draft = `${path}.${process.pid}-${Math.random().toString(36).slice(2)}`;
  mkdirSync(dirname(path), { recursive: true, mode: folderMode });
  try {
    const pieces = typeof content === 'string' || content instanceof Uint8Array ? [content] : content;
    const descriptor = openSync(draft, 'wx', mode);
    try {
      for (const piece of pieces) writeFileSync(descriptor, piece);
    } finally {
      closeSync(descriptor);
    }
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

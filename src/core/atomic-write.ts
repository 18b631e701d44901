import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

interface WriteOptions {
  mode?: number;
  /** For the folder, which is made if it is missing. */
  folderMode?: number;
}

/** Writes a file so that readers see the old content or the new, never a part. */
export function writeAtomically(path: string, content: string | Uint8Array, options: WriteOptions = {}): void {
  const { mode = 0o666, folderMode = 0o777 } = options;
  // Not from node:crypto, which would slow the CLI's start.
  const draft = `${path}.${process.pid}-${Math.random().toString(36).slice(2)}`;
  mkdirSync(dirname(path), { recursive: true, mode: folderMode });
  try {
    writeFileSync(draft, content, { mode, flag: 'wx' });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

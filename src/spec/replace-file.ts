import { renameSync, rmSync, writeFileSync } from 'node:fs';

/** Readers see the old content or the new, never a part. */
export function replaceFile(path: string, text: string, mode: number): void {
  const draft = `${path}.${process.pid}-${Math.random().toString(36).slice(2)}`;
  try {
    writeFileSync(draft, text, { mode, flag: 'wx' });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

import { mkdirSync, rmSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** An edit takes milliseconds, so a lock this old was left by a process that died. */
const STALE_LOCK_MS = 5000;

/** Runs `work` while no other sortie edits the file. The lock is a folder, because making one is atomic. */
export async function withWriteLock(lock: string, work: () => Promise<void>): Promise<void> {
  for (;;) {
    try {
      mkdirSync(lock);
      break;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
      const since = statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
      if (Math.abs(Date.now() - since) > STALE_LOCK_MS) rmSync(lock, { recursive: true, force: true });
      await sleep(20);
    }
  }
  try {
    await work();
  } finally {
    rmSync(lock, { recursive: true, force: true });
  }
}

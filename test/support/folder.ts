import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cleanUpLater } from './cleanup.js';

/** An empty folder that is deleted after the current test, or after the file if no test is running. */
export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'sortie-test-'));
  cleanUpLater('test', async () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

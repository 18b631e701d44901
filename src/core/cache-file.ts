// A cache on this machine. Its file may be missing, damaged or unwritable, and that must only cost time.
import { readFileSync } from 'node:fs';
import { writeAtomically } from './atomic-write.js';
import { quickHash } from './quick-hash.js';

/** What `writeCacheFile` stored. A checksum comes first, since a damaged file may still be valid JSON. */
export function readCacheFile<T>(path: string): T | undefined {
  try {
    const text = readFileSync(path, 'utf8');
    const endOfChecksum = text.indexOf('\n');
    const json = text.slice(endOfChecksum + 1);
    return text.slice(0, endOfChecksum) === quickHash(json) ? JSON.parse(json) : undefined;
  } catch {
    return undefined;
  }
}

export function writeCacheFile(path: string, value: unknown): void {
  const json = JSON.stringify(value);
  try {
    writeAtomically(path, `${quickHash(json)}\n${json}`, { mode: 0o600, folderMode: 0o700 });
  } catch {
    // The next reader finds nothing, and works the value out again.
  }
}

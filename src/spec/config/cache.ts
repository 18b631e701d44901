// Every command reads the config first, and loading the YAML parser would take longer than all the rest.
// So the validated result is cached, by the file's content.

import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { writeAtomically } from '../../core/atomic-write.js';
import { cacheFolder } from '../../core/xdg.js';
import { readTextFile } from '../text/text-file.js';
import type { Origin } from '../validation/source-location.js';

/** Raise this when a change makes the same config text give another result. */
const CACHE_FORMAT = 1;

type Reader<T> = (value: unknown, origin: Origin, folder: string) => T;

export async function readCached<T>(path: string, read: Reader<T>): Promise<T> {
  const text = readTextFile(path, path, 'invalid_config');
  const key = JSON.stringify([CACHE_FORMAT, path, homedir(), text]);
  const cache = join(cacheFolder(), 'config', `${path.replace(/\W/g, '_').slice(-120)}.json`);
  try {
    const cached = JSON.parse(readFileSync(cache, 'utf8'));
    if (cached.key === key && cached.value) return cached.value;
  } catch {
    // A missing or broken cache is made again.
  }
  const { onlyDocument, parseYaml } = await import('../text/yaml.js');
  const document = onlyDocument(parseYaml(text, path, 'invalid_config'), path, 'invalid_config');
  const value = read(document.value, document.origin, dirname(path));
  try {
    writeAtomically(cache, JSON.stringify({ key, value }), { mode: 0o600, folderMode: 0o700 });
  } catch {
    // A cache that cannot be written only costs time.
  }
  return value;
}

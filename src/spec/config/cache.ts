// Every command reads the config first, and loading the YAML parser would take longer than all the rest.
// So the validated result is cached, by the file's content.

import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { readCacheFile, writeCacheFile } from '../../core/cache-file.js';
import { cacheFolder } from '../../core/xdg.js';
import { readTextFile } from '../text/text-file.js';
import type { Origin } from '../validation/source-location.js';

/** Raise this when a change makes the same config text give another result. */
const CACHE_FORMAT = 1;

type Reader<T> = (value: unknown, origin: Origin, folder: string) => T;

export async function readCached<T>(path: string, read: Reader<T>): Promise<T> {
  const text = readTextFile(path, path, 'invalid_config');
  const key = JSON.stringify([CACHE_FORMAT, path, homedir(), text]);
  const cache = join(cacheFolder(), 'config', path.replace(/\W/g, '_').slice(-120));
  const cached = readCacheFile<{ key: string; value: T }>(cache);
  if (cached?.key === key) return cached.value;
  const { onlyDocument, parseYaml } = await import('../text/yaml.js');
  const document = onlyDocument(parseYaml(text, path, 'invalid_config'), path, 'invalid_config');
  const value = read(document.value, document.origin, dirname(path));
  writeCacheFile(cache, { key, value });
  return value;
}

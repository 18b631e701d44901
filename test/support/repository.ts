import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cacheFolder } from '../../src/core/xdg.js';

/** The checkout, found by walking up so that a bundled script finds it too. */
export const repository = findCheckout(dirname(fileURLToPath(import.meta.url))) ?? findCheckout(process.cwd());
export const cli = join(repository, 'dist', 'cli.cjs');
/** The cache of unpacked packages. It is worked out on import, before a test user changes XDG_CACHE_HOME. */
export const sharedPackages = join(cacheFolder(), 'packages');

function findCheckout(folder) {
  if (existsSync(join(folder, 'test', 'support', 'repository.ts'))) return folder;
  return folder === dirname(folder) ? undefined : findCheckout(dirname(folder));
}

/** The CLI's V8 code cache, shared by all test users. */
export const sharedCompiled = join(repository, 'node_modules', '.cache', 'compiled');

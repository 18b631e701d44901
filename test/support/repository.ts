import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cacheFolder } from '../../src/xdg.js';

/** The checkout, found by walking up so that a bundled script finds it too. */
export const repository = above(dirname(fileURLToPath(import.meta.url))) ?? above(process.cwd());
export const cli = join(repository, 'dist', 'cli.cjs');
/** Read at once, before a test user changes the environment. */
export const sharedPackages = join(cacheFolder(), 'packages');

function above(folder) {
  if (existsSync(join(folder, 'test', 'support', 'repository.ts'))) return folder;
  return folder === dirname(folder) ? undefined : above(dirname(folder));
}

export const sharedCompiled = join(repository, 'node_modules', '.cache', 'compiled');

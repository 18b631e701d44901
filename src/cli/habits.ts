// The sessions that each command line opened last time, for src/transport/head-start.ts.
import { mkdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isatty } from 'node:tty';
import { quickHash } from '../quick-hash.js';
import { replaceFile } from '../spec/replace-file.js';
import { begin, type HeadStarts, type Recipe } from '../transport/head-start.js';
import { cacheFolder, configPath } from '../xdg.js';

/** Begins what this command line is known to need, and notes at exit what it did need. */
export function followHabit(bundle: string): HeadStarts {
  const starts: HeadStarts = { begun: [], next: [] };
  try {
    const key = quickHash(JSON.stringify([bundle, ...circumstances()]));
    // Command lines share 256 files, so that the cache needs no cleaning.
    const file = join(cacheFolder(), 'habits', key.slice(0, 2));
    const stored = readOwn(file);
    process.on('exit', () => {
      const text = key + JSON.stringify(starts.next);
      if (text !== stored && (starts.next.length > 0 || stored.startsWith(key))) save(file, text);
    });
    const recipes: Recipe[] = stored.startsWith(key) ? JSON.parse(stored.slice(key.length)) : [];
    starts.begun = recipes.flatMap((recipe) => begin(recipe) ?? []);
  } catch {
    // The command then connects as it does the first time.
  }
  return starts;
}

/** All that decides which cluster is meant, save for job files. */
function circumstances(): unknown[] {
  const { argv, env } = process;
  const flags = argv.slice(2, argv.includes('--') ? argv.indexOf('--') : undefined);
  const edited = statSync(configPath(), { throwIfNoEntry: false })?.mtimeMs;
  return [flags, process.cwd(), configPath(), edited, env.SORTIE_CLUSTER, env.SORTIE_RUN_FOLDER, isatty(0), isatty(1)];
}

function readOwn(file: string): string {
  return statSync(file, { throwIfNoEntry: false })?.uid === process.getuid?.() ? readFileSync(file, 'utf8') : '';
}

function save(file: string, text: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    replaceFile(file, text, 0o600);
  } catch {
    // Without it, the next start is only slower.
  }
}

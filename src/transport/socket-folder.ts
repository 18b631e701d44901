import { existsSync, lstatSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { SortieError } from '../core/errors.js';

/** A socket's path must stay under 104 bytes, of which ssh takes 17 while it binds. ssh also expands `%` and `$`. */
const USABLE_FOLDER = /^\/[^%"$]{1,66}$/;
const WRITABLE_BY_OTHERS = 0o022;

/** The private folder for the sockets of shared SSH connections. It is made if it is missing. */
export function socketFolder(): string {
  const uid = process.getuid?.() ?? 0;
  const runtimeFolder = process.env.XDG_RUNTIME_DIR ?? '';
  const preferred = join(runtimeFolder, 'sortie');
  const folder = USABLE_FOLDER.test(preferred) && existsSync(runtimeFolder) ? preferred : `/tmp/sortie-ssh-${uid}`;
  // Whatever else has that name is refused below.
  if (!lstatSync(folder, { throwIfNoEntry: false })) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stats = lstatSync(folder);
  if (stats.isDirectory() && stats.uid === uid && (stats.mode & WRITABLE_BY_OTHERS) === 0) return folder;
  throw new SortieError('connection_failed', `${folder} is not private to you, so it cannot hold SSH sockets.`, {
    hint: 'Remove it, or set XDG_RUNTIME_DIR to a folder of your own.',
  });
}

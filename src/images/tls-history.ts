// The registries and token servers that have spoken TLS to this user. Each is an empty file, which nothing can damage.
// They are not in the cache, because deleting a cache must not make anything less safe.
import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SortieError } from '../core/errors.js';
import { stateFolder } from '../core/xdg.js';

/** Without a port, a name means the same server under both schemes. */
export function tlsMarkOf({ hostname, port }: URL): string {
  const server = hostname.replace(/\.$/, '') + (['', '80', '443'].includes(port) ? '' : `:${port}`);
  return join(stateFolder(), 'tls-registries', server);
}

/** Fails if the history cannot be read, since a wrong no would expose a login. */
export function hasSpokenTls(url: URL): boolean {
  try {
    lstatSync(tlsMarkOf(url));
    return true;
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    if (code === 'ENOENT') return false;
    const problem = `Cannot tell whether ${url.host} has spoken TLS before, so no login is sent to it: ${message}`;
    throw new SortieError('image_failed', problem, { hint: 'Repair that folder, or set XDG_STATE_HOME.', cause });
  }
}

/** So that a mark that cannot be written costs one note. */
const unwritable = new Set<string>();

export function rememberTls(url: URL, note: (text: string) => void): void {
  const mark = tlsMarkOf(url);
  try {
    mkdirSync(dirname(mark), { recursive: true, mode: 0o700 });
    writeFileSync(mark, '', { flag: 'wx' });
  } catch (error) {
    const { code, syscall, message } = error as NodeJS.ErrnoException;
    if ((code === 'EEXIST' && syscall === 'open') || unwritable.has(mark)) return;
    unwritable.add(mark);
    note(`Could not record that ${url.host} speaks TLS: ${message}`);
  }
}

// The preconnect cache: which sessions each command line opened the last time that it ran.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isatty } from 'node:tty';
import { writeAtomically } from '../../core/atomic-write.js';
import { quickHash } from '../../core/quick-hash.js';
import { cacheFolder, configPath } from '../../core/xdg.js';
import type { RawRequest } from '../frames.js';
import type { StoreAddress } from '../ssh-command.js';

/** All that it takes to open a session over SSH. */
export interface SshSession {
  /** The socket of sortie's own shared connection. It is undefined when the user's is used. */
  socket?: string;
  /** ssh's arguments, up to and including the boot command. */
  args: string[];
  store: StoreAddress;
}

export interface CachedSession extends SshSession {
  /** Its early requests. */
  requests: RawRequest[];
}

/** The cache's entry for this process's command line. A file holds a key, then the sessions as JSON. */
export function openCache(buildId: string) {
  const key = quickHash(JSON.stringify([buildId, ...whatSelectsTheCluster()]));
  // All command lines share 256 files, so the cache never needs cleaning.
  const file = join(cacheFolder(), 'preconnect', key.slice(0, 2));
  const stored = readIfOwn(file);
  const isHit = stored.startsWith(key);
  return {
    read: (): CachedSession[] => (isHit ? JSON.parse(stored.slice(key.length)) : []),
    save(sessions: CachedSession[]): void {
      const text = key + JSON.stringify(sessions);
      // A command line that needs no session does not evict another's entry.
      if (text === stored || (sessions.length === 0 && !isHit)) return;
      try {
        writeAtomically(file, text, { mode: 0o600, folderMode: 0o700 });
      } catch {
        // Without the cache, the next start is only slower.
      }
    },
  };
}

/** Job files can select a cluster too, but reading them would take too long. */
function whatSelectsTheCluster(): unknown[] {
  const { argv, env } = process;
  const wordsBeforeDashes = argv.slice(2, argv.includes('--') ? argv.indexOf('--') : undefined);
  const configEditedAt = statSync(configPath(), { throwIfNoEntry: false })?.mtimeMs;
  // On a terminal, `exec` sends other requests.
  const terminals = [isatty(0), isatty(1)];
  return [
    wordsBeforeDashes,
    process.cwd(),
    configPath(),
    configEditedAt,
    env.SORTIE_CLUSTER,
    env.SORTIE_RUN_FOLDER,
    terminals,
  ];
}

/** The file holds ssh options, which can run commands, so one that another user wrote is ignored. */
function readIfOwn(file: string): string {
  const owner = statSync(file, { throwIfNoEntry: false })?.uid;
  return owner === process.getuid?.() ? readFileSync(file, 'utf8') : '';
}

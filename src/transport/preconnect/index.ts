// Preconnecting. Loading the CLI takes as long as half a round trip, so a command line that has been run before first
// starts the ssh that it needed last time, with the requests that it sent first. That ssh cannot log in and changes
// nothing. It is used only if the CLI, once it has read the config, would start the same one.
//
// This folder is bundled with the CLI's entry point, and runs before anything else has loaded. Keep its imports light.
// The rest of sortie imports only its types.
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { isDebugging } from '../../core/debug.js';
import { type Channel, processChannel } from '../channel.js';
import { bootWords, NEVER_LOG_IN, newSessionName, openRequest } from '../ssh-command.js';
import { type CachedSession, openCache, type SshSession } from './cache.js';
import { EarlyRequests } from './early-requests.js';

export interface Preconnector {
  /** Notes for the next process that this session is needed. `started` is set if its ssh is running already. */
  take(session: SshSession): { started?: { name: string; channel: Channel }; earlyRequests: EarlyRequests };
}

interface StartedSession extends CachedSession {
  name: string;
  channel: Channel;
}

/** Starts the sessions that this command line needed last time. `buildId` keeps the caches of versions apart. */
export function preconnect(buildId: string): Preconnector | undefined {
  // A trace should show every step, and the code that writes it has not loaded yet.
  if (isDebugging()) return undefined;

  const needed: CachedSession[] = [];
  let unused: StartedSession[] = [];
  try {
    const cache = openCache(buildId);
    process.on('exit', () => cache.save(needed));
    unused = cache.read().filter(isConnectionOpen).map(start);
  } catch {
    // The command then connects as it does the first time.
  }

  return {
    take(session) {
      const started = unused.find((each) => isSameSession(each, session));
      unused = unused.filter((each) => each !== started);
      const earlyRequests = new EarlyRequests(started?.requests ?? []);
      needed.push({ ...session, requests: earlyRequests.forNextTime });
      return { started, earlyRequests };
    },
  };
}

/** The socket of the user's own shared connection is unknown, so that one is simply tried. */
const isConnectionOpen = ({ socket }: CachedSession) => !socket || existsSync(socket);

const identityOf = ({ args, store }: SshSession) => [...args, ...openRequest(store)].join('\0');
const isSameSession = (a: SshSession, b: SshSession) => identityOf(a) === identityOf(b);

function start(session: CachedSession): StartedSession {
  const name = newSessionName();
  const words = bootWords(name, [openRequest(session.store), ...session.requests]);
  const channel = processChannel(spawn('ssh', [...NEVER_LOG_IN, ...session.args, ...words], { detached: true }));
  channel.keepProcessAlive(false);
  return { ...session, name, channel };
}

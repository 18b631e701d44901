// An SSH server of the job's own, one for each connection, which admits only a key that stays on this machine.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Duplex } from 'node:stream';
import { promisify } from 'node:util';
import { SortieError } from '../../errors.js';
import { digest } from '../../plan/ids.js';
import { startCommand } from '../../transport/command.js';
import { dataFolder } from '../../xdg.js';
import type { Site } from '../site.js';
import { placeOrder, stepArguments } from './order.js';
import { asSocket } from './socket.js';
import { chooseNodes, justEnded, type Venue } from './venue.js';

const ALIAS = 'sortie-job';

/** The settings with which `ssh` proves itself to the server and checks it, and the public key that it will show. */
export async function prepareAccess(site: Site, signal?: AbortSignal) {
  const [identity, hostKey] = await Promise.all([ownKey(), site.link.request('commit_host_key', [], { signal })]);
  const knownHosts = join(dirname(identity), `known_hosts.${digest(site.cacheKey)}`);
  const draft = `${knownHosts}.${randomUUID()}`;
  await writeFile(draft, `${ALIAS} ${hostKey}`);
  await rename(draft, knownHosts);
  const path = (text: string) => `"${text.replaceAll('%', '%%')}"`;
  const settings = [
    `User ${site.link.greeting?.user}`,
    `IdentityFile ${path(identity)}`,
    'IdentitiesOnly yes',
    `HostKeyAlias ${ALIAS}`,
    `UserKnownHostsFile ${path(knownHosts)}`,
    'StrictHostKeyChecking yes',
    'CheckHostIP no',
    'UpdateHostKeys no',
  ];
  return { settings, key: (await readFile(`${identity}.pub`, 'utf8')).trim() };
}

export async function connectToSshd(site: Site, venue: Venue, key: string, node?: number): Promise<Duplex> {
  if (!venue.unit) throw new SortieError('usage', `Job ${venue.id} was not submitted with sortie.`);
  const [first] = chooseNodes(venue, { node }) as [ReturnType<typeof chooseNodes>[number]];
  const order = { words: [], key };
  const placed = await placeOrder(site, venue, order, { sync: false }, (session) => {
    const server = startCommand(session, 'stream_exec', stepArguments(venue, first, order));
    server.exitCode.catch(() => {});
    return { server, ids: [server.id], stop: server.stop };
  });
  if (!placed) throw await justEnded(site, venue.id);
  placed.server.stderr.on('data', (chunk) => site.note(String(chunk).trim()));
  return asSocket(placed.server);
}

async function ownKey(): Promise<string> {
  const folder = join(dataFolder(), 'job-ssh');
  if (!existsSync(folder)) {
    await mkdir(dataFolder(), { recursive: true });
    const draft = await mkdtemp(`${folder}.`);
    try {
      await promisify(execFile)('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', 'sortie', '-f', `${draft}/id`]);
      await rename(draft, folder);
    } catch (cause) {
      await rm(draft, { recursive: true });
      const hint = 'Install the OpenSSH client, which has ssh-keygen.';
      if (!existsSync(folder)) throw new SortieError('usage', `Cannot make a key in ${folder}.`, { hint, cause });
    }
  }
  return join(folder, 'id');
}

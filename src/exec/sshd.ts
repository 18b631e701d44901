// An SSH server of the job's own, one for each connection, which admits only a key that stays on this machine.

import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Duplex } from 'node:stream';
import { promisify } from 'node:util';
import { writeAtomically } from '../core/atomic-write.js';
import { SortieError } from '../core/errors.js';
import { dataFolder } from '../core/xdg.js';
import { digest } from '../plan/ids.js';
import { operations } from '../protocol/operations.js';
import type { Agent } from '../transport/agent.js';
import { startCommand } from '../transport/command.js';
import type { ExecServices } from './exec.js';
import { explainFailedStep, findTarget } from './find-target.js';
import { sendExecRequest, stepArguments } from './request.js';
import { asSocket } from './socket.js';
import { chooseNodes, type ExecTarget } from './target.js';

const ALIAS = 'sortie-job';

/** The settings with which `ssh` proves itself to the server and checks it, and the public key that it will show. */
export async function prepareSshAccess({ agent, cacheKey }: { agent: Agent; cacheKey: string }, signal?: AbortSignal) {
  const [identity, hostKey] = await Promise.all([findOrMakeKey(), agent.call(operations.hostKey, {}, { signal })]);
  const knownHosts = join(dirname(identity), `known_hosts.${digest(cacheKey)}`);
  writeAtomically(knownHosts, `${ALIAS} ${hostKey}`);
  const path = (text: string) => `"${text.replaceAll('%', '%%')}"`;
  const settings = [
    `User ${agent.greeting?.user}`,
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

/** Starts a server on the first node that admits `key`, and resolves to the connection to it. */
export async function connectToSshd(services: ExecServices, target: ExecTarget, key: string): Promise<Duplex> {
  if (!target.unit) throw new SortieError('usage', `Job ${target.id} was not submitted with sortie.`);
  const [node] = chooseNodes(target, {});
  const request = { words: [], key };
  const step = await sendExecRequest(services, target, request, { sync: false }, (session) => {
    const server = startCommand(session, operations.exec, stepArguments(target, node, request));
    server.exitCode.catch(() => {});
    return { server, callIds: [server.id], stop: server.stop };
  });
  if (!step) throw await explainFailedStep(services, target.id);
  step.server.stderr.setEncoding('utf8').on('data', (text: string) => services.note(text.trim()));
  return asSocket(step.server);
}

/** The same, for the `ssh` of a user who has the block from ssh-config.ts. */
export async function openSshConnection(services: ExecServices, id: string, signal?: AbortSignal): Promise<Duplex> {
  const [target, { key }] = await Promise.all([
    findTarget(services, id, { signal }),
    prepareSshAccess(services, signal),
  ]);
  return connectToSshd(services, target, key);
}

/** Both halves of a new key appear at once, as one folder, so that two processes end up with the same pair. */
async function findOrMakeKey(): Promise<string> {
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

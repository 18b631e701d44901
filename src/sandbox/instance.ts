import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Site, siteFiles, systemPath } from './site.js';
import { lastLines, throwIfAborted, unavailable } from './unavailable.js';

const lockedByAnother = 75;

/** Resolves when the cluster takes jobs, with its launcher unless another process won the race to start it. */
export async function bootCluster(site: Site, signal?: AbortSignal): Promise<ChildProcess | undefined> {
  const draft = writeConfig(site);
  try {
    const deadline = Date.now() + 180_000;
    while (!isReady(site.directory)) {
      if (Date.now() > deadline) throw unavailable(`another process holds ${join(site.directory, 'lock')}.`);
      const launcher = await launch(site, draft, signal);
      if (launcher) return launcher;
      await sleep(200);
    }
    return undefined;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

export const isReady = (directory: string): boolean =>
  existsSync(join(directory, 'ready')) && clusterPid(directory) !== undefined;

/** Lets the controller save its state, then ends every process of the cluster. */
export async function haltCluster(directory: string): Promise<void> {
  const pid = clusterPid(directory);
  if (pid === undefined) return;
  const patience = isReady(directory) ? Date.now() + 15_000 : 0;
  if (patience) send(hostPid(directory, 'login'), 'SIGTERM');
  while (clusterPid(directory) === pid) {
    if (Date.now() > patience) send(pid, 'SIGKILL');
    await sleep(25);
  }
}

/** The id, on this machine, of a host's first process. */
export const hostPid = (directory: string, host: string): number => Number(textOf(join(directory, 'hosts', host)));

/** After a reboot the recorded id may be another program's. */
function clusterPid(directory: string): number | undefined {
  const pid = hostPid(directory, 'switch');
  return textOf(`/proc/${pid}/cmdline`).endsWith(`\0cluster\0${directory}\0`) ? pid : undefined;
}

async function launch(site: Site, draft: string, signal?: AbortSignal): Promise<ChildProcess | undefined> {
  throwIfAborted(signal);
  const tethered = site.idleSeconds === undefined;
  const launcher = spawn('/bin/bash', [join(draft, 'boot.sh'), 'launch', site.directory, draft], {
    env: { PATH: systemPath.join(':') },
    stdio: [tethered ? 'pipe' : 'ignore', 'ignore', tethered ? 'pipe' : 'ignore'],
    detached: true,
  });
  let errors = '';
  launcher.stderr?.on('data', (chunk) => {
    errors += chunk;
  });
  launcher.unref();
  for (const pipe of [launcher.stdin, launcher.stderr]) (pipe as Socket | null)?.unref();
  while (launcher.exitCode === null && launcher.signalCode === null) {
    if (isReady(site.directory)) return launcher;
    // Others may be waiting for this boot, so an abort lets it finish.
    await sleep(25);
    throwIfAborted(signal);
  }
  if (launcher.exitCode === lockedByAnother) return undefined;
  const logs = join(site.directory, 'log');
  throw unavailable(`it failed while booting (logs: ${logs}).\n${errors || lastLines(textOf(join(logs, 'boot.log')))}`);
}

/** Written aside: only the launcher that gets the lock puts it in place. */
function writeConfig(site: Site): string {
  mkdirSync(site.directory, { recursive: true, mode: 0o700 });
  const draft = mkdtempSync(join(site.directory, 'draft-'));
  for (const [name, text] of Object.entries(siteFiles(site))) {
    mkdirSync(dirname(join(draft, name)), { recursive: true });
    writeFileSync(join(draft, name), text);
  }
  return draft;
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    if (pid > 0) process.kill(pid, signal);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

function textOf(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

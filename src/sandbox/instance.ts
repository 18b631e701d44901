import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ClusterOptions, systemPath } from './cluster-options.js';
import { configFiles } from './config-files.js';
import { lastLines, throwIfAborted, unavailable } from './unavailable.js';

/** boot.sh's exit code when another process runs the cluster. */
const LOCKED = 75;

/** Resolves when the cluster takes jobs, with its launcher unless another process won the race to start it. */
export async function bootCluster(options: ClusterOptions, signal?: AbortSignal): Promise<ChildProcess | undefined> {
  const draft = writeConfig(options);
  try {
    const deadline = Date.now() + 180_000;
    while (!isReady(options.directory)) {
      if (Date.now() > deadline) throw unavailable(`another process holds ${join(options.directory, 'lock')}.`);
      const launcher = await launch(options, draft, signal);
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
  // A cluster that is still booting has nothing to save, and is killed at once.
  const hasBooted = isReady(directory);
  const killAt = hasBooted ? Date.now() + 15_000 : 0;
  if (hasBooted) signalProcess(hostPid(directory, 'login'), 'SIGTERM');
  while (clusterPid(directory) === pid) {
    if (Date.now() > killAt) signalProcess(pid, 'SIGKILL');
    await sleep(25);
  }
}

/** The id, on this machine, of a host's first process. */
export const hostPid = (directory: string, host: string): number => Number(readOrEmpty(join(directory, 'hosts', host)));

/** Undefined if the cluster is not running. After a reboot, the recorded id may be another program's. */
function clusterPid(directory: string): number | undefined {
  const pid = hostPid(directory, 'switch');
  return readOrEmpty(`/proc/${pid}/cmdline`).endsWith(`\0cluster\0${directory}\0`) ? pid : undefined;
}

async function launch(options: ClusterOptions, draft: string, signal?: AbortSignal): Promise<ChildProcess | undefined> {
  throwIfAborted(signal);
  const isTemporary = options.idleSeconds === undefined;
  const launcher = spawn('/bin/bash', [join(draft, 'boot.sh'), 'launch', options.directory, draft], {
    env: { PATH: systemPath.join(':') },
    stdio: [isTemporary ? 'pipe' : 'ignore', 'ignore', isTemporary ? 'pipe' : 'ignore'],
    detached: true,
  });
  let errors = '';
  launcher.stderr?.on('data', (chunk) => {
    errors += chunk;
  });
  launcher.unref();
  for (const pipe of [launcher.stdin, launcher.stderr]) (pipe as Socket | null)?.unref();
  while (launcher.exitCode === null && launcher.signalCode === null) {
    if (isReady(options.directory)) return launcher;
    // Others may be waiting for this boot, so an abort lets it finish.
    await sleep(25);
    throwIfAborted(signal);
  }
  if (launcher.exitCode === LOCKED) return undefined;
  const logs = join(options.directory, 'log');
  throw unavailable(
    `it failed while booting (logs: ${logs}).\n${errors || lastLines(readOrEmpty(join(logs, 'boot.log')))}`,
  );
}

/** Writes the config to a temporary folder. Only the launcher that gets the lock copies it into place. */
function writeConfig(options: ClusterOptions): string {
  mkdirSync(options.directory, { recursive: true, mode: 0o700 });
  const draft = mkdtempSync(join(options.directory, 'draft-'));
  for (const [name, text] of Object.entries(configFiles(options))) {
    mkdirSync(dirname(join(draft, name)), { recursive: true });
    writeFileSync(join(draft, name), text);
  }
  return draft;
}

function signalProcess(pid: number, signal: NodeJS.Signals): void {
  try {
    if (pid > 0) process.kill(pid, signal);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

import { existsSync, utimesSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { SortieError } from '../core/errors.js';
import { dataFolder } from '../core/xdg.js';
import type { ClusterConfig } from '../spec/types.js';
import { nodes } from './cluster-options.js';
import { bootCluster, haltCluster, isReady } from './instance.js';
import { clusterPackages, packagesFolder, unpackPackages } from './packages.js';
import { writeSshAccess } from './ssh-access.js';
import { checkMachine, unavailable } from './unavailable.js';

export interface SandboxOptions {
  onNote?: (text: string) => void;
  signal?: AbortSignal;
  /** It stops after this long with no job and no SSH session. Default one hour; counts only if this call starts it. */
  idleSeconds?: number;
}

export interface SandboxStatus {
  running: boolean;
  /** Whether its packages are in the cache. */
  installed: boolean;
  directory: string;
  nodes: { name: string; cpus: number; memoryMb: number; gpus: string[]; features: string[] }[];
}

/** Starts the Slurm cluster on this machine, unless it is running, and says how to reach it. */
export async function startSandbox(options: SandboxOptions = {}): Promise<ClusterConfig> {
  const { onNote, signal, idleSeconds = 3600 } = options;
  if (!(idleSeconds > 0 && Number.isFinite(idleSeconds))) {
    throw new SortieError('usage', `idleSeconds must be a positive number, not ${idleSeconds}.`);
  }
  const directory = sandboxFolder();
  try {
    if (isReady(directory)) {
      // The idle period counts from the last change of this log.
      utimesSync(join(directory, 'log', 'sshd.log'), new Date(), new Date());
    } else {
      await checkMachine();
      const layers = [await unpackPackages(clusterPackages, { onNote, signal })];
      onNote?.('Starting the sandbox, a Slurm cluster on this machine');
      const path = process.env.PATH?.split(':') ?? [];
      await bootCluster({ name: 'sandbox', directory, home: homedir(), layers, path, idleSeconds }, signal);
    }
    writeSshAccess(directory);
  } catch (error) {
    throw error instanceof SortieError ? error : unavailable((error as Error).message);
  }
  return configOf(directory);
}

/** Stops the sandbox. Its runs stay. */
export async function stopSandbox(): Promise<void> {
  await haltCluster(sandboxFolder());
}

export async function sandboxStatus(): Promise<SandboxStatus> {
  const directory = sandboxFolder();
  const installed = existsSync('/etc/os-release') && existsSync(packagesFolder(clusterPackages));
  return { running: isReady(directory), installed, directory, nodes: structuredClone(nodes) };
}

/** How to reach the sandbox while it runs; undefined if it was never started. */
export function sandboxConfig(): ClusterConfig | undefined {
  const directory = sandboxFolder();
  return existsSync(join(directory, 'ssh_config')) ? configOf(directory) : undefined;
}

const sandboxFolder = () => join(dataFolder(), 'sandbox');

const configOf = (directory: string): ClusterConfig => ({
  ssh: { host: 'sandbox', configFile: join(directory, 'ssh_config') },
  root: join(directory, 'root'),
});

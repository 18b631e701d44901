// Which clusters this machine knows, and how each is reached.

import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { SortieError } from '../core/errors.js';
import { dataFolder } from '../core/xdg.js';
import { storePath } from '../protocol/store.js';
import { type Config, resolveCluster, unknownCluster } from '../spec/config.js';
import { hasSlurm } from '../spec/local-slurm.js';
import type { ClusterSpec } from '../spec/resolved.js';

export const SANDBOX = 'sandbox';
/** Slurm on this machine's PATH, when the config does not name it. */
export const LOCAL = 'local';

export interface LocateOptions {
  /** Start the sandbox even if it holds no runs. */
  makeSandbox?: boolean;
  onNote?: (text: string) => void;
  signal?: AbortSignal;
}

/** The cluster that is meant when none is named; undefined when the config has several and prefers none. */
export function defaultCluster(config: Config): string | undefined {
  const stated = process.env.SORTIE_CLUSTER || enclosingJob()?.cluster || config.default;
  if (stated) return stated;
  const names = Object.keys(config.clusters);
  if (names.length) return names.length === 1 ? names[0] : undefined;
  return hasSlurm() ? LOCAL : SANDBOX;
}

/** A stopped sandbox counts only when it is the default. */
export async function allClusters(config: Config): Promise<string[]> {
  const sandbox = await (await sandboxIfMade())?.sandboxStatus();
  const names = [...Object.keys(config.clusters), defaultCluster(config), sandbox?.running ? SANDBOX : undefined];
  return [...new Set(names.filter((name) => name !== undefined))];
}

export function isKnownCluster(config: Config, name: string): boolean {
  return (
    name in config.clusters || name === SANDBOX || name === enclosingJob()?.cluster || (name === LOCAL && hasSlurm())
  );
}

export function checkKnownCluster(config: Config, name: string): void {
  if (isKnownCluster(config, name)) return;
  throw unknownCluster(name, [...new Set([...Object.keys(config.clusters), SANDBOX])]);
}

export async function locateCluster(config: Config, name: string, options: LocateOptions): Promise<ClusterSpec> {
  checkKnownCluster(config, name);
  const configured = config.clusters[name];
  const job = enclosingJob();
  // Inside a job, its own cluster is reached without ssh.
  if (name === job?.cluster) {
    return { ...(await resolveCluster(name, configured ?? {})), ssh: undefined, root: job.root };
  }
  if (configured || name !== SANDBOX) return resolveCluster(name, configured ?? {});

  const { sandboxStatus, startSandbox } = await import('../sandbox/index.js');
  if (!options.makeSandbox && !(await sandboxStatus()).running && !(await sandboxRuns()).length) {
    const hasClusters = Object.keys(config.clusters).length > 0;
    const message = hasClusters
      ? 'The sandbox is not running.'
      : 'No cluster is set up, and the sandbox is not running.';
    throw new SortieError('unknown_cluster', message, {
      hint: 'Add your cluster with `sortie cluster add NAME --ssh user@host`, or try sortie on this machine with `sortie sandbox up`.',
    });
  }
  const sandbox = await startSandbox(options);
  options.onNote?.('Using the sandbox, a practice Slurm cluster on this machine.');
  return resolveCluster(name, sandbox);
}

/** The ids of the sandbox's runs, which lie on this machine's disk. */
export async function sandboxRuns(): Promise<string[]> {
  const root = (await sandboxIfMade())?.sandboxConfig()?.root;
  const runs = root && join(root, SANDBOX, storePath('runs'));
  return runs && existsSync(runs) ? readdirSync(runs) : [];
}

const sandboxIfMade = async () => (existsSync(dataFolder()) ? import('../sandbox/index.js') : undefined);

/** The job that this process runs in, if any. A run's folder is ROOT/SITE/runs/ID. */
function enclosingJob(): { cluster: string; root: string } | undefined {
  const { SORTIE_RUN_FOLDER: folder, SORTIE_RUN_CLUSTER: cluster } = process.env;
  return folder && cluster ? { cluster, root: join(folder, '../../..') } : undefined;
}

// Which clusters this machine knows, and how each is reached.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { SortieError } from './errors.js';
import { type Config, resolveCluster, unknownCluster } from './spec/config.js';
import { hasSlurm } from './spec/local-slurm.js';
import type { ClusterSpec } from './spec/resolved.js';
import { dataFolder } from './xdg.js';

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
  const stated = process.env.SORTIE_CLUSTER || surroundingJob()?.cluster || config.default;
  if (stated) return stated;
  const names = Object.keys(config.clusters);
  if (names.length) return names.length === 1 ? names[0] : undefined;
  return hasSlurm() ? LOCAL : SANDBOX;
}

/** A stopped sandbox counts only when it is the default. */
export async function allClusters(config: Config): Promise<string[]> {
  const sandbox = (await (await sandboxIfMade())?.sandboxStatus())?.running ? SANDBOX : undefined;
  const names = [...Object.keys(config.clusters), defaultCluster(config), sandbox];
  return [...new Set(names.filter((name) => name !== undefined))];
}

export function isKnownCluster(config: Config, name: string): boolean {
  return (
    name in config.clusters || name === SANDBOX || name === surroundingJob()?.cluster || (name === LOCAL && hasSlurm())
  );
}

export function checkKnownCluster(config: Config, name: string): void {
  if (!isKnownCluster(config, name))
    throw unknownCluster(name, [...new Set([...Object.keys(config.clusters), SANDBOX])]);
}

export async function locateCluster(config: Config, name: string, options: LocateOptions): Promise<ClusterSpec> {
  checkKnownCluster(config, name);
  const configured = config.clusters[name];
  const job = surroundingJob();
  if (name === job?.cluster)
    return { ...(await resolveCluster(name, configured ?? {})), ssh: undefined, root: job.root };
  if (configured || name !== SANDBOX) return resolveCluster(name, configured ?? {});

  const { sandboxStatus, startSandbox } = await import('./sandbox/index.js');
  if (!options.makeSandbox && !(await sandboxStatus()).running && !(await sandboxRuns()).length) {
    const isOnly = !Object.keys(config.clusters).length;
    throw new SortieError(
      'unknown_cluster',
      `${isOnly ? 'No cluster is set up, and the' : 'The'} sandbox is not running.`,
      {
        hint: 'Add your cluster with `sortie cluster add NAME --ssh user@host`, or try sortie on this machine with `sortie sandbox up`.',
      },
    );
  }
  const sandbox = await startSandbox(options);
  options.onNote?.('Using the sandbox, a practice Slurm cluster on this machine.');
  return resolveCluster(name, sandbox);
}

/** The ids of the sandbox's runs, which lie on this machine's disk. */
export async function sandboxRuns(): Promise<string[]> {
  const root = (await sandboxIfMade())?.sandboxConfig()?.root;
  const runs = root && join(root, SANDBOX, 'runs');
  return runs && existsSync(runs) ? readdirSync(runs) : [];
}

const sandboxIfMade = async () => (existsSync(dataFolder()) ? import('./sandbox/index.js') : undefined);

/** A run's folder is ROOT/SITE/runs/ID. */
function surroundingJob(): { cluster: string; root: string } | undefined {
  const { SORTIE_RUN_FOLDER: folder, SORTIE_RUN_CLUSTER: cluster } = process.env;
  return folder && cluster ? { cluster, root: join(folder, '../../..') } : undefined;
}

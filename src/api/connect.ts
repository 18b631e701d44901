import { requireSupportedSystem } from '../core/this-machine.js';
import { loadConfig, resolveCluster } from '../spec/config.js';
import type { ClusterConfig, Job } from '../spec/types.js';
import type { RunStatus } from '../state/types.js';
import { openCluster } from './cluster.js';
import { ClusterSet } from './cluster-set.js';
import { findRun } from './find-run.js';
import { placeJob } from './place-job.js';
import type { CallOptions, Cluster, ConnectOptions, ListOptions, Run, SubmitOptions } from './types.js';

/** Every configured cluster at once. One that cannot be reached costs a note and a few seconds. */
export interface Clusters extends AsyncDisposable {
  /** The answers of those that gave one. It rejects only when none did. */
  ask<T>(question: (cluster: Cluster, signal: AbortSignal) => Promise<T>): Promise<T[]>;
  /** Newest first. */
  list(options?: ListOptions): Promise<RunStatus[]>;
  /** A run id on any cluster; a name or Slurm id on the default cluster, or as `CLUSTER:REF`. */
  get(ref: string, options?: CallOptions): Promise<Run>;
  close(): Promise<void>;
}

/**
 * Opens a cluster by its name in the config or by its settings. With neither: `$SORTIE_CLUSTER`, the cluster that this
 * job runs on, the config's default, its only cluster, Slurm on this machine, the sandbox.
 */
export async function connect(cluster?: string | ClusterConfig, options: ConnectOptions = {}): Promise<Cluster> {
  requireSupportedSystem();
  if (typeof cluster === 'object') {
    const spec = await resolveCluster('cluster', cluster);
    return openCluster({ ...spec, name: spec.ssh?.host ?? 'local' }, options);
  }
  const clusters = new ClusterSet(await loadConfig(), { ...options, makeSandbox: true });
  return clusters.open(cluster ?? clusters.selected());
}

/** Submits to the job's own `cluster`: of a list, to the one that can start it first. */
export async function submit(job: Job, options: SubmitOptions & ConnectOptions = {}): Promise<Run> {
  requireSupportedSystem();
  const clusters = new ClusterSet(await loadConfig(), { ...options, makeSandbox: true });
  try {
    const placed = await placeJob(clusters, job, options);
    const run = await placed.cluster.submit(placed.job, options);
    await clusters.close({ except: placed.cluster });
    return run;
  } catch (error) {
    await clusters.close();
    throw error;
  }
}

export async function connectAll(options: ConnectOptions = {}): Promise<Clusters> {
  requireSupportedSystem();
  const clusters = new ClusterSet(await loadConfig(), { ...options, makeSandbox: true });
  // For the Python package's Executor, which keeps its sessions between jobs. It is not part of the public type.
  const internal = {
    async submit(job: Job, submitOptions: SubmitOptions): Promise<Run> {
      const placed = await placeJob(clusters, job, submitOptions);
      return placed.cluster.submit(placed.job, submitOptions);
    },
  };
  return {
    ...internal,
    ask: (question) => clusters.ask(question),
    list: (filter) => clusters.list(filter),
    get: async (ref, call) => (await findRun(clusters, ref, call)).run,
    close: () => clusters.close(),
    [Symbol.asyncDispose]: () => clusters.close(),
  };
}

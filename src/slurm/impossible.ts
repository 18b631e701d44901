// Finds out, before Slurm is asked, whether a request can never be served.

import { SortieError } from '../core/errors.js';
import { demandsOf } from './demand.js';
import { partitionsFor } from './facts.js';
import { noGpus, siteFeature, siteGpuType } from './fit.js';
import { gpuTotals } from './node-info.js';
import type { JobOnCluster } from './obstacles.js';
import { findObstacle, partitionsPhrase, refused } from './obstacles.js';
import type { PartitionInfo } from './partition-info.js';
import { listPhrase } from './phrases.js';

/** An error if no partition that the job might go to can serve it. A site may route a job that names none anywhere. */
export function whyImpossible(job: JobOnCluster): SortieError | undefined {
  const { facts, request } = job;
  if (facts.partitions.length === 0) return undefined;
  if (missingPartition(job)) return explainPartition(job);
  return obstacleIn(job, request.partition ? partitionsFor(facts, request.partition) : facts.partitions);
}

/** Why these partitions cannot serve the job, and which other ones could. */
export function obstacleIn(job: JobOnCluster, partitions: PartitionInfo[]): SortieError | undefined {
  if (partitions.length === 0) return undefined;
  const demands = demandsOf(job.request);
  const obstacles = demands.map((demand) => findObstacle(job, demand, partitions));
  if (obstacles.includes(undefined)) return undefined;
  const unknown = unknownName(job);
  if (unknown) return unknown;

  const { message, hint } = obstacles[0] as SortieError;
  const others = usablePartitions(job).filter(
    (other) => !partitions.includes(other) && demands.some((demand) => !findObstacle(job, demand, [other])),
  );
  if (others.length === 0) return obstacles[0];
  return refused(
    `${message} It would fit in ${partitionsPhrase(others)}.`,
    `Try --partition ${others[0]?.name}. ${hint}`,
  );
}

/** An error if the whole cluster lacks one of the features, or all of the GPU types, that the job names. */
export function unknownName({ cluster, request, facts }: JobOnCluster): SortieError | undefined {
  const failure = (lookUp: () => unknown) => {
    try {
      lookUp();
      return undefined;
    } catch (error) {
      if (error instanceof SortieError) return error;
      throw error;
    }
  };
  if (request.gpus && facts.nodes.length > 0 && gpuTotals(facts.nodes).length === 0) return noGpus(cluster);
  const gpus = (request.gpus ?? []).map(({ type }) => failure(() => type && siteGpuType(facts, type, cluster)));
  const features = (request.features ?? []).map((name) => failure(() => siteFeature(facts, name, cluster)));
  return (gpus.includes(undefined) ? undefined : gpus[0]) ?? features.find(Boolean);
}

function missingPartition({ request, facts }: JobOnCluster): string | undefined {
  return request.partition?.split(',').find((name) => partitionsFor(facts, name).length === 0);
}

export function explainPartition(job: JobOnCluster): SortieError | undefined {
  const missing = missingPartition(job);
  const names = usablePartitions(job).map(({ name, default: isDefault }) => (isDefault ? `${name} (default)` : name));
  if (names.length === 0 || (!missing && partitionsFor(job.facts, job.request.partition).length > 0)) {
    return undefined;
  }
  return refused(
    `${job.cluster} has no ${missing ? `partition ${missing}` : 'default partition'}. Its partitions: ${listPhrase(names)}.`,
    'Choose one with --partition; `sortie partitions` shows their limits.',
  );
}

export function usablePartitions({ facts, request }: JobOnCluster): PartitionInfo[] {
  const accounts = request.account ? [request.account] : facts.accounts.map(({ name }) => name);
  return facts.partitions.filter(
    ({ state, hidden, allowedAccounts }) =>
      state === 'up' &&
      !hidden &&
      (accounts.length === 0 || accounts.some((name) => allowedAccounts?.includes(name) ?? true)),
  );
}

// Adapts a job to one site: uses its names for GPUs and features, and turns `share` into numbers.
import { SortieError } from '../core/errors.js';
import { type Facts, partitionsFor } from '../slurm/facts.js';
import { hasFeatures, shareOfNode, siteFeature, siteGpuType } from '../slurm/fit.js';
import type { ClusterSpec, GroupSpec, JobSpec, ResourceSpec } from '../spec/resolved.js';

/** Stands for every partition that can serve the job, unless the site has one of this name. */
export const AUTO_PARTITION = 'auto';

export const ranksPerNode = ({ ranks = 1, gpus }: ResourceSpec): number =>
  ranks === 'gpus' ? (gpus?.[0]?.count ?? 1) : ranks;

/** Whether the job can be planned only with knowledge of the cluster's nodes. */
export function needsFacts(job: JobSpec): boolean {
  const dependsOnNodes = ({ cpus, memoryMb, gpus = [], partition }: ResourceSpec) =>
    cpus === 'share' || memoryMb === 'share' || gpus.length > 1 || partition === AUTO_PARTITION;
  if (job.retry?.grow || retriesForMemory(job)) return true;
  return [job, ...job.groups].some(dependsOnNodes) || job.groups.some((_, at) => precedesGpus(job.groups, at));
}

const retriesForMemory = ({ retry, workers }: JobSpec): boolean =>
  workers === undefined && (retry?.on.includes('out_of_memory') ?? false);

/** A job retries itself from its batch step. It cannot where Slurm kills that whole step along with the program. */
export function withBatchStepSpared(job: JobSpec, facts: Facts | undefined): JobSpec {
  const ownSetting = job.sbatch['oom-kill-step'];
  const killsWholeStep = facts?.killsWholeStep || (ownSetting !== undefined && ownSetting !== '0');
  return killsWholeStep && retriesForMemory(job) ? { ...job, sparesBatchStep: true } : job;
}

/** Renames GPU types and features as the site does. GPU alternatives that the site lacks are dropped. */
export function withSiteNames<T extends ResourceSpec>(resources: T, cluster: ClusterSpec, facts?: Facts): T {
  const rename = (names: Record<string, string>, name: string) =>
    Object.entries(names).find(([portable]) => portable.toLowerCase() === name.toLowerCase())?.[1] ?? name;
  let firstError: unknown;
  const gpus = resources.gpus?.flatMap((gpu) => {
    if (!gpu.type) return [gpu];
    const type = rename(cluster.gpus, gpu.type);
    try {
      return [{ ...gpu, type: facts ? siteGpuType(facts, type, cluster.name) : type }];
    } catch (error) {
      firstError ??= error;
      return [];
    }
  });
  if (gpus?.length === 0) throw firstError;
  const features = resources.features
    ?.map((feature) => rename(cluster.features, feature))
    .map((feature) => (facts ? siteFeature(facts, feature, cluster.name) : feature));
  return { ...resources, gpus, features };
}

/** Turns `share` into numbers. The resources must have only one GPU alternative left. */
export function withFigures<T extends ResourceSpec>(resources: T, facts?: Facts): T {
  let { cpus, memoryMb } = resources;
  if (cpus === 'share' || memoryMb === 'share') {
    const [gpus] = resources.gpus ?? [];
    if (!gpus || !facts)
      throw new SortieError('invalid_job', 'share needs gpus.', { hint: 'Ask for gpus, or give a fixed value.' });
    const share = shareOfNode(facts, { ...resources, gpus });
    if (cpus === 'share') cpus = Math.max(1, Math.floor(share.cpus / ranksPerNode(resources)));
    if (memoryMb === 'share') memoryMb = share.memoryMb;
  }
  // A site that does not track memory refuses any request for it, and lets a job use all there is.
  return { ...resources, cpus, memoryMb: facts?.tracksMemory === false ? undefined : memoryMb };
}

/** Whether this group has no GPUs, and a later one has. */
const precedesGpus = (groups: readonly GroupSpec[], at: number) =>
  !groups[at]?.gpus && groups.slice(at).some(({ gpus }) => gpus);

/**
 * Slurm places the components of a heterogeneous job in order and does not look ahead. A group without GPUs can take
 * the node that a later group needs, and the job then waits on an idle cluster. So such a group is kept off the GPU
 * nodes, if enough other nodes can serve it.
 */
export function offGpuNodes(groups: readonly GroupSpec[], facts: Facts | undefined): GroupSpec[] {
  const nodesWithoutGpus = groups.reduce((nodes, group) => nodes + (group.gpus ? 0 : group.nodes), 0);
  return groups.map((group, at) => {
    if (!facts || !precedesGpus(groups, at)) return group;
    const partitions = partitionsFor(facts, group.partition).map(({ name }) => name);
    const suitable = facts.nodes.filter(
      (node) =>
        node.partitions.some((name) => partitions.includes(name)) &&
        hasFeatures(node, group.features ?? []) &&
        node.cpus >= Number(group.cpus ?? 1) * ranksPerNode(group) &&
        node.memoryBytes >= Number(group.memoryMb ?? 0) * 1024 ** 2,
    );
    const avoid = suitable.filter(({ gpus }) => gpus.length > 0).map(({ name }) => name);
    return avoid.length > 0 && suitable.length - avoid.length >= nodesWithoutGpus ? { ...group, avoid } : group;
  });
}

// A job in one site's terms: its names for GPUs and features, shares as figures, memory as it wants it.
import { SortieError } from '../errors.js';
import { type Facts, partitionsFor } from '../slurm/facts.js';
import { hasFeatures, shareOfNode, siteFeature, siteGpuType } from '../slurm/fit.js';
import type { ClusterSpec, GroupSpec, JobSpec, ResourceSpec } from '../spec/resolved.js';

export const ranksPerNode = ({ ranks = 1, gpus }: ResourceSpec): number =>
  ranks === 'gpus' ? (gpus?.[0]?.count ?? 1) : ranks;

/** Whether the job cannot even be tried without knowing what the cluster has. */
export function needsFacts(job: JobSpec): boolean {
  const isOpen = ({ cpus, memoryMb, gpus = [] }: ResourceSpec) =>
    cpus === 'share' || memoryMb === 'share' || gpus.length > 1;
  return [job, ...job.groups].some(isOpen) || job.groups.some((_, at) => precedesGpus(job.groups, at));
}

/** Site names for each GPU alternative that the site has. */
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

/** For resources with one GPU alternative left. */
export function withFigures<T extends ResourceSpec>(resources: T, facts?: Facts): T {
  let { cpus, memoryMb } = resources;
  if (cpus === 'share' || memoryMb === 'share') {
    const [gpus] = resources.gpus ?? [];
    if (!gpus || !facts)
      throw new SortieError('invalid_job', 'share needs gpus.', { hint: 'State gpus, or a figure.' });
    const share = shareOfNode(facts, { ...resources, gpus });
    if (cpus === 'share') cpus = Math.max(1, Math.floor(share.cpus / ranksPerNode(resources)));
    if (memoryMb === 'share') memoryMb = share.memoryMb;
  }
  // A site that does not track memory refuses any request for it, and lets a job use all there is.
  return { ...resources, cpus, memoryMb: facts?.tracksMemory === false ? undefined : memoryMb };
}

const precedesGpus = (groups: readonly GroupSpec[], at: number) =>
  !groups[at]?.gpus && groups.slice(at).some(({ gpus }) => gpus);

/**
 * Slurm places the parts of a heterogeneous job in order and does not look ahead: a group without GPUs can take the
 * node that a later group needs, and the job then waits on an idle cluster. Where other nodes can serve it, it gets those.
 */
export function offGpuNodes(groups: readonly GroupSpec[], facts: Facts | undefined): GroupSpec[] {
  const wanted = groups.reduce((nodes, group) => nodes + (group.gpus ? 0 : group.nodes), 0);
  return groups.map((group, at) => {
    if (!facts || !precedesGpus(groups, at)) return group;
    const partitions = partitionsFor(facts, group.partition).map(({ name }) => name);
    const able = facts.nodes.filter(
      (node) =>
        node.partitions.some((name) => partitions.includes(name)) &&
        hasFeatures(node, group.features ?? []) &&
        node.cpus >= Number(group.cpus ?? 1) * ranksPerNode(group) &&
        node.memoryBytes >= Number(group.memoryMb ?? 0) * 1024 ** 2,
    );
    const avoid = able.filter(({ gpus }) => gpus.length > 0).map(({ name }) => name);
    return avoid.length > 0 && able.length - avoid.length >= wanted ? { ...group, avoid } : group;
  });
}

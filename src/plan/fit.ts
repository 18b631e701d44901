// A job in one site's terms: its names for GPUs and features, shares as figures, memory as it wants it.
import { SortieError } from '../errors.js';
import type { Facts } from '../slurm/facts.js';
import { shareOfNode, siteFeature, siteGpuType } from '../slurm/fit.js';
import type { ClusterSpec, JobSpec, ResourceSpec } from '../spec/resolved.js';

export const ranksPerNode = ({ ranks = 1, gpus }: ResourceSpec): number =>
  ranks === 'gpus' ? (gpus?.[0]?.count ?? 1) : ranks;

/** Whether the job cannot even be tried without knowing what the cluster has. */
export function needsFacts(job: JobSpec): boolean {
  const isOpen = ({ cpus, memoryMb, gpus = [] }: ResourceSpec) =>
    cpus === 'share' || memoryMb === 'share' || gpus.length > 1;
  return [job, ...job.groups].some(isOpen);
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

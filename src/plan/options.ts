// The arguments of sbatch. What the job does not state is not sent.
import type { JobSpec, ResourceSpec } from '../spec/resolved.js';
import { ranksPerNode } from './fit.js';

export interface SiteQuirks {
  /** The site refuses --mem. */
  memoryPerCpu?: boolean;
}

export function sbatchOptions(job: JobSpec, isAllocation: boolean, quirks: SiteQuirks = {}): string[] {
  const everyPart = [
    `--job-name=${job.name}`,
    ...option('time', timeLimit(job.timeSeconds)),
    ...option('account', job.account),
    ...option('qos', job.qos),
  ];
  const requeue = isAllocation ? ['--no-requeue'] : job.retry ? ['--requeue'] : [];
  const parts = componentsOf(job).map((resources) => [...everyPart, ...resourceOptions(resources, job, quirks)]);
  const [first = [], ...others] = parts;
  return [
    ...[...first, ...requeue, ...freeOptions(job.sbatch)],
    ...others.flatMap((part) => [':', ...part, ...requeue]),
    ...(job.script?.components ?? []).flatMap((component) => [':', ...freeOptions(component)]),
  ];
}

/** Groups with different resources are the parts of a heterogeneous job. */
export function isHeterogeneous(job: JobSpec): boolean {
  const shapes = job.groups.map((group) => resourceOptions({ ...group, nodes: 1 }, job, {}).join());
  return new Set(shapes).size > 1;
}

export function componentsOf(job: JobSpec): ResourceSpec[] {
  const [group] = job.groups;
  if (!group) return [job];
  return isHeterogeneous(job) ? job.groups : [{ ...group, nodes: job.nodes }];
}

function resourceOptions(resources: ResourceSpec, job: JobSpec, { memoryPerCpu }: SiteQuirks): string[] {
  const { nodes, cpus, memoryMb, partition, features } = resources;
  const ranks = ranksPerNode(resources);
  const statesTasks = job.script || Object.keys(job.sbatch).some((name) => name.startsWith('ntasks'));
  const perCpu = Math.ceil(Number(memoryMb) / (ranks * Number(cpus ?? 1)));
  const constraint = features?.map((each) => (features.length > 1 && each.includes('|') ? `(${each})` : each));
  return [
    // Ranks that are not pinned to a number of nodes may be spread over several.
    ...option('nodes', nodes ?? (ranks > 1 && !job.sbatch.nodes ? 1 : undefined)),
    ...option('ntasks-per-node', ranks > 1 || (!statesTasks && (nodes ?? 1) > 1) ? ranks : undefined),
    ...option('cpus-per-task', cpus),
    ...option(
      memoryPerCpu ? 'mem-per-cpu' : 'mem',
      memoryMb === undefined ? undefined : `${memoryPerCpu ? perCpu : memoryMb}M`,
    ),
    ...option('gres', gresOf(resources)),
    ...option('partition', partition),
    ...option('constraint', constraint?.join('&') || undefined),
    // A part that names no nodes to exclude would take the list of the part before.
    ...option('exclude', job.groups.some(({ avoid }) => avoid) ? (resources.avoid?.join() ?? '') : undefined),
    ...(resources.exclusive ? ['--exclusive'] : []),
  ];
}

export function gresOf({ gpus }: ResourceSpec): string | undefined {
  const [gpu] = gpus ?? [];
  return gpu && ['gpu', gpu.type, gpu.count].filter((part) => part !== undefined).join(':');
}

export function timeLimit(seconds: number | undefined): string | undefined {
  if (seconds === undefined) return undefined;
  return Number.isFinite(seconds) ? String(Math.max(1, Math.ceil(seconds / 60))) : 'UNLIMITED';
}

export const option = (name: string, value: string | number | undefined): string[] =>
  value === undefined ? [] : [`--${name}=${value}`];

const freeOptions = (options: Record<string, string | true>): string[] =>
  Object.entries(options).map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`));

// The arguments of sbatch. What the job does not state is not sent.
import type { JobSpec, ResourceSpec } from '../spec/resolved.js';
import { COUNT_OPTIONS } from '../spec/sbatch/count-options.js';
import { gpuCounts, rankCounts } from './counts.js';
import { ranksPerNode } from './fit.js';

export interface SiteQuirks {
  /** The site refuses --mem. */
  memoryPerCpu?: boolean;
}

export function sbatchOptions(job: JobSpec, isAllocation: boolean, quirks: SiteQuirks = {}): string[] {
  const forEveryComponent = [
    `--job-name=${slurmNameOf(job)}`,
    ...option('time', timeLimit(job.timeSeconds)),
    ...option('account', job.account),
    ...option('qos', job.qos),
  ];
  const requeue = requeueOptions(job, isAllocation);
  const [first = [], ...others] = componentsOf(job).map((resources) => [
    ...forEveryComponent,
    ...resourceOptions(resources, job, quirks),
    ...requeue,
  ]);
  const ofScript = (job.script?.components ?? []).map(userOptions);
  return [
    ...withOneGres(first, userOptions(job.sbatch)),
    ...[...others, ...ofScript].flatMap((each) => [':', ...each]),
  ];
}

export const slurmNameOf = ({ script, name }: JobSpec): string => script?.jobName ?? name;

/** Those that say where the job, or its first component, is queued and charged. */
export const placementOptions = (job: JobSpec): string[] => {
  const all = sbatchOptions(job, false);
  const first = all.includes(':') ? all.slice(0, all.indexOf(':')) : all;
  return first.filter((each) => /^--(account|qos|partition|constraint|wckey)=/.test(each));
};

/** sbatch takes only the last --gres, so the user's other resources join the GPUs. */
function withOneGres(own: string[], ofUser: string[]): string[] {
  const isGres = (each: string) => each.startsWith('--gres=');
  const others = ofUser.find(isGres)?.slice('--gres='.length);
  if (!others || !own.some(isGres)) return [...own, ...ofUser];
  return [...own.map((each) => (isGres(each) ? `${each},${others}` : each)), ...ofUser.filter((each) => !isGres(each))];
}

function requeueOptions(job: JobSpec, isAllocation: boolean): string[] {
  if (isAllocation) return ['--no-requeue'];
  return job.retry ? ['--requeue'] : [];
}

/** Groups with different resources are the components of a heterogeneous job. */
export function isHeterogeneous(job: JobSpec): boolean {
  const requests = job.groups.map((group) => resourceOptions({ ...group, nodes: 1 }, job, {}).join());
  return new Set(requests).size > 1;
}

/** What to ask Slurm for: one request, or one for each component of a heterogeneous job. */
export function componentsOf(job: JobSpec): ResourceSpec[] {
  const [group] = job.groups;
  if (!group) return [job];
  return isHeterogeneous(job) ? job.groups : [{ ...group, nodes: job.nodes }];
}

function resourceOptions(resources: ResourceSpec, job: JobSpec, quirks: SiteQuirks): string[] {
  const { nodes, cpus, partition, features } = resources;
  const ranks = ranksPerNode(resources);
  const gpus = gpuCounts(resources, job.sbatch);
  const mustShareNode = ranks > 1 || 'gpus' in gpus;
  const constraint = features?.map((each) => (features.length > 1 && each.includes('|') ? `(${each})` : each));
  return [
    // Without a number of nodes, Slurm may spread the ranks or the GPUs over several.
    ...option('nodes', nodes ?? (mustShareNode && !job.sbatch.nodes ? 1 : undefined)),
    ...options(rankCounts(resources, job)),
    ...option('cpus-per-task', cpus),
    ...memoryOption(resources, quirks),
    ...options(gpus),
    ...option('partition', partition),
    ...option('constraint', constraint?.join('&') || undefined),
    // A component that names no nodes to exclude would take the list of the one before.
    ...option('exclude', job.groups.some(({ avoid }) => avoid) ? (resources.avoid?.join() ?? '') : undefined),
    ...(resources.exclusive ? ['--exclusive'] : []),
  ];
}

function memoryOption(resources: ResourceSpec, { memoryPerCpu }: SiteQuirks): string[] {
  const { memoryMb, cpus = 1 } = resources;
  if (memoryMb === undefined) return [];
  if (!memoryPerCpu) return option('mem', `${memoryMb}M`);
  const cpusPerNode = ranksPerNode(resources) * Number(cpus);
  return option('mem-per-cpu', `${Math.ceil(Number(memoryMb) / cpusPerNode)}M`);
}

/** The value of --time: whole minutes, rounded up. */
export function timeLimit(seconds: number | undefined): string | undefined {
  if (seconds === undefined) return undefined;
  return Number.isFinite(seconds) ? String(Math.max(1, Math.ceil(seconds / 60))) : 'UNLIMITED';
}

/** `--name=value`, or nothing without a value. */
export const option = (name: string, value: string | number | undefined): string[] =>
  value === undefined ? [] : [`--${name}=${value}`];

export const options = (values: Record<string, string | number>): string[] =>
  Object.entries(values).flatMap(([name, value]) => option(name, value));

const userOptions = (values: Record<string, string | true>): string[] =>
  Object.entries(values)
    .filter(([name, value]) => value !== true || !COUNT_OPTIONS.includes(name))
    .map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`));

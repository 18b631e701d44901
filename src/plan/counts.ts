// How a job's ranks and GPUs are put to Slurm. A count option that is `true` under `sbatch` replaces the usual one.

import type { GpuRequest, JobSpec, ResourceSpec } from '../spec/resolved.js';
import { GPU_OPTIONS } from '../spec/sbatch/count-options.js';
import { ranksPerNode } from './fit.js';

type Options = JobSpec['sbatch'];

/** Option names with their values, for sbatch. */
export function rankCounts(resources: ResourceSpec, { sbatch, script }: JobSpec): Record<string, number> {
  const ranks = ranksPerNode(resources);
  const statesTasks = script || Object.keys(sbatch).some((name) => name.startsWith('ntasks') && sbatch[name] !== true);
  const counts: Record<string, number> = {};
  const isSpread = !statesTasks && (resources.nodes ?? 1) > 1;
  if (ranks > 1 || isSpread || (sbatch['ntasks-per-node'] === true && !statesTasks)) counts['ntasks-per-node'] = ranks;
  // Slurm takes --gpus-per-task only with a number of tasks.
  const needsTotal = sbatch.ntasks === true || 'gpus-per-task' in gpuCounts(resources, sbatch);
  const total = totalTasks(resources, sbatch);
  if (needsTotal && total && typeof sbatch.ntasks !== 'string') counts.ntasks = total;
  return counts;
}

/** Undefined where a batch script's own options leave the number to Slurm. */
function totalTasks(resources: ResourceSpec, sbatch: Options): number | undefined {
  if (sbatch.nodes || sbatch['ntasks-per-gpu']) return undefined;
  return (resources.nodes ?? 1) * tasksPerNode(resources, sbatch);
}

function tasksPerNode(resources: ResourceSpec, sbatch: Options): number {
  const ofScript = sbatch['ntasks-per-node'];
  return typeof ofScript === 'string' ? Number(ofScript) : ranksPerNode(resources);
}

/** Option names with their values, for sbatch. */
export function gpuCounts(resources: ResourceSpec, sbatch: Options): Record<string, string> {
  const [gpu] = resources.gpus ?? [];
  if (!gpu) return {};
  if (!avoidsGres(sbatch)) return { gres: `gpu:${typed(gpu)}` };
  const perNode = { 'gpus-per-node': typed(gpu) };
  // A batch script may leave the number of its nodes, or of the tasks on each, to Slurm.
  if (sbatch.nodes || (typeof sbatch.ntasks === 'string' && sbatch.ntasks !== '1')) return perNode;

  const { nodes = 1 } = resources;
  const tasks = tasksPerNode(resources, sbatch);
  const total = sbatch.gpus === true && { gpus: typed(gpu, gpu.count * nodes) };
  const perTask = gpu.count % tasks === 0 && { 'gpus-per-task': typed(gpu, gpu.count / tasks) };
  if (sbatch['gpus-per-task'] === true) return { ...total, ...(perTask || perNode) };
  if (sbatch['gpus-per-node'] === true) return { ...total, ...perNode };
  if (nodes === 1 || gpu.count === 1) return { ...total };
  // With only a total, Slurm may give one node more than another. --gpus-per-task would hide GPUs from other ranks.
  return { ...total, ...((tasks === 1 && perTask) || perNode) };
}

/** The same for a step inside an allocation, which gets these GPUs and no others. */
export function stepGpuCounts({ gpus, sbatch }: JobSpec): Record<string, string> {
  const [gpu] = gpus ?? [];
  if (avoidsGres(sbatch)) return gpu ? { 'gpus-per-node': typed(gpu) } : { gpus: '0' };
  return { gres: gpu ? `gpu:${typed(gpu)}` : 'none' };
}

/** A site that refuses --gres may do so for srun too. */
export const avoidsGres = (sbatch: Options): boolean => GPU_OPTIONS.some((name) => sbatch[name] === true);

const typed = (gpu: GpuRequest, count = gpu.count): string => (gpu.type ? `${gpu.type}:${count}` : String(count));

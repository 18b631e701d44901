import type { GpuRequest, ResourceSpec } from '../spec/resolved.js';
import type { Limit } from './accounts.js';

/** What a job asks Slurm for. */
export type Request = ResourceSpec & { timeSeconds?: number; account?: string; qos?: string };

/** The least that a request needs, with one of its GPU alternatives chosen. CPUs, memory and GPUs are per node. */
export interface Demand {
  nodes: number;
  cpus: number;
  memoryMb: number;
  gpus: GpuRequest | undefined;
  features: string[];
  timeSeconds: number;
}

/** One for each GPU alternative. */
export function demandsOf(request: Request): Demand[] {
  return (request.gpus ?? [undefined]).map((gpus) => {
    const ranks = request.ranks === 'gpus' ? (gpus?.count ?? 1) : (request.ranks ?? 1);
    return {
      nodes: request.nodes ?? 1,
      cpus: ranks * (typeof request.cpus === 'number' ? request.cpus : 1),
      memoryMb: typeof request.memoryMb === 'number' ? request.memoryMb : 0,
      gpus,
      features: request.features ?? [],
      timeSeconds: request.timeSeconds ?? 0,
    };
  });
}

/** Whether this job would be over the limit even if nothing else ran. */
export function exceedsAlone(demand: Demand, { name, resource, value }: Limit): boolean {
  if (name === 'MaxWallPJ') return demand.timeSeconds > value * 60;
  if (!/^(MaxTRESP[JNUA]|GrpTRES)$/.test(name)) return false;
  return perNode(demand, resource) * (name === 'MaxTRESPN' ? 1 : demand.nodes) > value;
}

function perNode({ cpus, memoryMb, gpus }: Demand, resource: string | undefined): number {
  if (resource === 'node') return 1;
  if (resource === 'cpu') return cpus;
  if (resource === 'mem') return memoryMb;
  return gpus && (resource === 'gres/gpu' || resource === `gres/gpu:${gpus.type}`) ? gpus.count : 0;
}

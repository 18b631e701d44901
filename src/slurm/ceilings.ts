// The most memory and time with which a job can still start. Slurm lets a job be raised beyond them, and wait for ever.
import type { Limit } from './accounts.js';
import { type Demand, demandsOf, type Request } from './demand.js';
import { type Facts, limitsFor, type PartitionInfo } from './facts.js';
import { gpusOn, hasFeatures } from './fit.js';
import { MEGABYTE } from './node-info.js';

/** Infinity where no limit is known. */
interface Amounts {
  /** On each node. */
  memoryMb: number;
  minutes: number;
}

/** Without an account and a QOS, it holds for all that have no ceiling of their own in this partition. */
export interface Ceiling extends Amounts {
  partition: string;
  account?: string;
  qos?: string;
}

/** The site may choose the job's partition, account and QOS, so there is a ceiling for each that it might get. */
export function ceilingsFor(facts: Facts, request: Request): Ceiling[] {
  const [demand] = demandsOf(request) as [Demand];
  const accounts = request.account ? [request.account] : [...new Set(facts.accounts.map(({ name }) => name))];
  const qosNames = request.qos ? [request.qos] : facts.qos.map(({ name }) => name);
  return facts.partitions.flatMap((partition) => {
    const own = ceilingOfPartition(facts, partition, demand);
    const under = (account: string | undefined, qos: string | undefined): Amounts => {
      const limits = limitsFor(facts, { partition: partition.name, account, qos });
      const memoryLimit = (name: string) => limitOf(limits, name, 'mem');
      const total = Math.min(...['MaxTRESPJ', 'MaxTRESPU', 'MaxTRESPA', 'GrpTRES'].map(memoryLimit));
      return {
        memoryMb: Math.floor(Math.min(own.memoryMb, memoryLimit('MaxTRESPN'), total / demand.nodes)),
        minutes: Math.min(own.minutes, limitOf(limits, 'MaxWallPJ', undefined)),
      };
    };
    const usual = under(request.account, request.qos);
    const isUnusual = ({ memoryMb, minutes }: Amounts) => memoryMb !== usual.memoryMb || minutes !== usual.minutes;
    const others = accounts.flatMap((account) => qosNames.map((qos) => ({ account, qos, ...under(account, qos) })));
    return [usual, ...others.filter(isUnusual)].map((each) => ({ partition: partition.name, ...each }));
  });
}

function ceilingOfPartition(facts: Facts, partition: PartitionInfo, demand: Demand): Amounts {
  const { gpus, features, cpus, nodes } = demand;
  // Slurm gives a job more CPUs to keep it within a limit for each CPU, as long as the node has them.
  const perCpuMb = facts.maxMemoryPerCpuMb?.[partition.name] ?? Infinity;
  const ofCluster = perCpuMb === Infinity ? facts.maxMemoryPerNodeMb : undefined;
  const perNodeMb = (partition.maxMemoryBytesPerNode ?? 0) / MEGABYTE || ofCluster;
  const sizes = facts.nodes
    .filter((node) => node.partitions.includes(partition.name) && node.cpus >= cpus && hasFeatures(node, features))
    .filter((node) => !gpus || gpusOn(node, gpus.type) >= gpus.count)
    .map((node) => {
      const usableCpus = Math.min(node.cpus, partition.maxCpusPerNode ?? Infinity);
      return Math.min(node.memoryBytes / MEGABYTE, usableCpus * perCpuMb);
    })
    .sort((a, b) => b - a);
  return {
    memoryMb: Math.min(sizes[nodes - 1] ?? Infinity, perNodeMb ?? Infinity),
    minutes: Math.floor((partition.maxTimeSeconds ?? Infinity) / 60),
  };
}

/** A QOS's limit replaces the account's. Either of two QOS may outrank the other, so the lower one counts. */
function limitOf(limits: readonly Limit[], name: string, resource: string | undefined): number {
  const matching = limits.filter((limit) => limit.name === name && limit.resource === resource);
  const ofQos = matching.filter(({ owner }) => owner.startsWith('QOS'));
  const binding = ofQos.length > 0 && name !== 'GrpTRES' ? ofQos : matching;
  return Math.min(...binding.map(({ value }) => value));
}

import type { Cluster, NodeJob } from '../../api/types.js';
import type { GpuCount } from '../../slurm/gres.js';
import { formatBytes, formatDuration } from '../../spec/units.js';
import { colors } from '../colors.js';
import { type Column, table } from './table.js';

type Row<Call extends 'nodes' | 'gpus' | 'partitions'> = Awaited<ReturnType<Cluster[Call]>>[number];

export function gpuTable(gpus: Row<'gpus'>[], withCluster: boolean): Promise<string[]> {
  return table<Row<'gpus'>>(
    [
      clusterColumn(withCluster),
      { title: 'TYPE', text: (gpu) => gpu.type, shrink: 1 },
      {
        title: 'FREE',
        text: (gpu) => gpu.free,
        alignRight: true,
        color: (gpu) => (gpu.free ? colors.green : colors.dim),
      },
      { title: 'TOTAL', text: (gpu) => gpu.total, alignRight: true },
      {
        title: 'NOT USABLE NOW',
        text: (gpu) => gpu.unusable && `${gpu.unusable} idle on nodes with no free CPU or memory`,
        color: () => colors.yellow,
        shrink: 2,
      },
    ],
    gpus,
  );
}

export function nodeTable(nodes: Row<'nodes'>[], withCluster: boolean): Promise<string[]> {
  const stateColors: Record<string, typeof colors.red> = {
    idle: colors.green,
    mixed: colors.cyan,
    allocated: colors.dim,
  };
  return table<Row<'nodes'>>(
    [
      clusterColumn(withCluster),
      { title: 'NODE', text: (node) => node.name },
      { title: 'STATE', text: (node) => node.state, color: (node) => stateColors[node.state] ?? colors.red },
      { title: 'FREE CPUS', text: (node) => `${node.freeCpus}/${node.cpus}`, alignRight: true },
      { title: 'FREE MEMORY', text: freeMemory, alignRight: true },
      { title: 'FREE GPUS', text: (node) => freeGpus(node.gpus), shrink: 1 },
      { title: 'FEATURES', text: (node) => node.features.join(','), shrink: 2, optional: true },
      { title: 'PARTITIONS', text: (node) => node.partitions.join(','), shrink: 2, optional: true },
      { title: 'REASON', text: (node) => node.reason, shrink: 2 },
    ],
    nodes,
  );
}

export function nodeJobTable(jobs: NodeJob[]): Promise<string[]> {
  return table<NodeJob>(
    [
      { title: 'JOB', text: (job) => job.slurmId },
      { title: 'USER', text: (job) => job.user },
      { title: 'STATE', text: (job) => job.state },
      { title: 'NAME', text: (job) => job.name, shrink: 1 },
    ],
    jobs,
  );
}

export function partitionTable(partitions: Row<'partitions'>[], withCluster: boolean): Promise<string[]> {
  return table<Row<'partitions'>>(
    [
      clusterColumn(withCluster),
      { title: 'PARTITION', text: (each) => each.name + (each.default ? ' (default)' : '') },
      {
        title: 'STATE',
        text: (each) => each.state,
        color: (each) => (each.state === 'up' ? colors.green : colors.red),
      },
      { title: 'MAX TIME', text: (each) => formatDuration(each.maxTimeSeconds ?? Infinity), alignRight: true },
      { title: 'FREE NODES', text: (each) => `${each.freeNodes}/${each.nodes}`, alignRight: true },
      { title: 'FREE CPUS', text: (each) => `${each.freeCpus}/${each.cpus}`, alignRight: true },
      { title: 'FREE GPUS', text: (each) => freeGpus(each.gpus), shrink: 1 },
      { title: 'WAITING', text: (each) => `${each.waitingJobs ?? '?'}`, alignRight: true, optional: true },
      {
        title: 'DEFAULT TIME',
        text: (each) => each.defaultTimeSeconds && formatDuration(each.defaultTimeSeconds),
        alignRight: true,
        optional: true,
      },
      { title: 'LIMITS', text: describeLimits, shrink: 2, optional: true },
    ],
    partitions,
  );
}

function describeLimits(partition: Row<'partitions'>): string {
  const { maxNodes, maxCpusPerNode, maxMemoryBytesPerNode, qos, allowedAccounts, allowedQos } = partition;
  const limits = [
    maxNodes && `${maxNodes} nodes per job`,
    maxCpusPerNode && `${maxCpusPerNode} CPUs per node`,
    maxMemoryBytesPerNode && `${formatBytes(maxMemoryBytesPerNode)} per node`,
    qos && `the limits of QOS ${qos}`,
    allowedAccounts && `accounts ${allowedAccounts.join(',')}`,
    allowedQos && `QOS ${allowedQos.join(',')}`,
  ];
  return limits.filter(Boolean).join('; ');
}

/** A table leaves out a column that is empty in every row. */
const clusterColumn = (shown: boolean): Column<{ cluster: string }> => ({
  title: 'CLUSTER',
  text: ({ cluster }) => (shown ? cluster : ''),
});

const freeGpus = (gpus: GpuCount[]) =>
  gpus
    .map(
      ({ type, free, total, unusable }) => `${type} ${free}/${total}${unusable ? ` (${unusable} not usable now)` : ''}`,
    )
    .join(', ');

function freeMemory({ freeMemoryBytes, memoryBytes }: Row<'nodes'>): string {
  const gigabytes = (bytes: number) => Math.floor(bytes / 1024 ** 3);
  // A site that does not track memory reports 1 MB for each node.
  return gigabytes(memoryBytes) ? `${gigabytes(freeMemoryBytes)}/${gigabytes(memoryBytes)} GB` : '';
}

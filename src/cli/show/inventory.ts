import type { Cluster, NodeJob } from '../../client/api.js';
import type { GpuCount } from '../../slurm/gres.js';
import { formatBytes, formatDuration } from '../../spec/units.js';
import { colors } from '../terminal.js';
import { type Column, table } from './table.js';

type Row<Call extends 'nodes' | 'gpus' | 'partitions'> = Awaited<ReturnType<Cluster[Call]>>[number];

export function gpuTable(gpus: Row<'gpus'>[], withCluster: boolean): Promise<string[]> {
  return table<Row<'gpus'>>(
    [
      clusterColumn(withCluster),
      { title: 'TYPE', text: (gpu) => gpu.type, shrink: 1 },
      { title: 'FREE', text: (gpu) => gpu.free, right: true, paint: (gpu) => (gpu.free ? colors.green : colors.dim) },
      { title: 'TOTAL', text: (gpu) => gpu.total, right: true },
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
      { title: 'STATE', text: (node) => node.state, paint: (node) => stateColors[node.state] ?? colors.red },
      { title: 'FREE CPUS', text: (node) => `${node.freeCpus}/${node.cpus}`, right: true },
      { title: 'FREE MEMORY', text: freeMemory, right: true },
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
  const limits = ({
    maxNodes,
    maxCpusPerNode,
    maxMemoryBytesPerNode,
    qos,
    allowedAccounts,
    allowedQos,
  }: Row<'partitions'>) =>
    [
      maxNodes && `${maxNodes} nodes a job`,
      maxCpusPerNode && `${maxCpusPerNode} CPUs a node`,
      maxMemoryBytesPerNode && `${formatBytes(maxMemoryBytesPerNode)} a node`,
      qos && `those of QOS ${qos}`,
      allowedAccounts && `accounts ${allowedAccounts.join(',')}`,
      allowedQos && `QOS ${allowedQos.join(',')}`,
    ]
      .filter(Boolean)
      .join('; ');
  return table<Row<'partitions'>>(
    [
      clusterColumn(withCluster),
      { title: 'PARTITION', text: (each) => each.name + (each.default ? ' (default)' : '') },
      {
        title: 'STATE',
        text: (each) => each.state,
        paint: (each) => (each.state === 'up' ? colors.green : colors.red),
      },
      { title: 'MAX TIME', text: (each) => formatDuration(each.maxTimeSeconds ?? Infinity), right: true },
      { title: 'FREE NODES', text: (each) => `${each.freeNodes}/${each.nodes}`, right: true },
      { title: 'FREE CPUS', text: (each) => `${each.freeCpus}/${each.cpus}`, right: true },
      { title: 'FREE GPUS', text: (each) => freeGpus(each.gpus), shrink: 1 },
      {
        title: 'DEFAULT TIME',
        text: (each) => each.defaultTimeSeconds && formatDuration(each.defaultTimeSeconds),
        right: true,
        optional: true,
      },
      { title: 'LIMITS', text: limits, shrink: 2, optional: true },
    ],
    partitions,
  );
}

const clusterColumn = (shown: boolean): Column<{ cluster: string }> => ({
  title: 'CLUSTER',
  text: ({ cluster }) => (shown ? cluster : ''),
});

const freeGpus = (gpus: GpuCount[]) => gpus.map(({ type, free, total }) => `${type} ${free}/${total}`).join(', ');

function freeMemory({ freeMemoryBytes, memoryBytes }: Row<'nodes'>): string {
  const gigabytes = (bytes: number) => Math.floor(bytes / 1024 ** 3);
  // A site that does not track memory leaves each node at 1 MB.
  return gigabytes(memoryBytes) ? `${gigabytes(freeMemoryBytes)}/${gigabytes(memoryBytes)} GB` : '';
}

import type { GpuCount } from './gres.js';
import { gpuTotals, MEGABYTE, type NodeInfo } from './node-info.js';
import { durationField, field, listField, numberField, recordsOf } from './scontrol-records.js';

/** A limit that is null is not set. */
export interface PartitionInfo {
  name: string;
  default: boolean;
  /** `up`, `down`, `drain` or `inactive`. */
  state: string;
  hidden: boolean;
  maxTimeSeconds: number | null;
  defaultTimeSeconds: number | null;
  nodes: number;
  /** Nodes that are wholly idle. */
  freeNodes: number;
  cpus: number;
  freeCpus: number;
  gpus: GpuCount[];
  minNodes: number;
  maxNodes: number | null;
  maxCpusPerNode: number | null;
  maxMemoryBytesPerNode: number | null;
  /** The QOS whose limits hold for all its jobs. */
  qos: string | null;
  allowedAccounts: string[] | null;
  allowedQos: string[] | null;
}

/** The partitions that start no jobs. One that drains still starts those already queued, but takes no more. */
export function closedPartitions(text: string): Set<string> {
  const closed = recordsOf(text, 'PartitionName').filter((record) => field(record, 'State') !== 'UP');
  return new Set(closed.map((record) => field(record, 'PartitionName')));
}

export function parsePartitions(text: string, nodes: NodeInfo[]): PartitionInfo[] {
  return recordsOf(text, 'PartitionName').map((record) => {
    const name = field(record, 'PartitionName');
    const state = field(record, 'State').toLowerCase();
    const members = nodes.filter((node) => node.partitions.includes(name));
    const open = state === 'up' ? members : [];
    const allowed = (key: string) => (['ALL', ''].includes(field(record, key)) ? null : listField(record, key));
    const maxMemoryMb = numberField(record, 'MaxMemPerNode');
    return {
      name,
      default: field(record, 'Default') === 'YES',
      state,
      hidden: field(record, 'Hidden') === 'YES',
      maxTimeSeconds: durationField(record, 'MaxTime'),
      defaultTimeSeconds: durationField(record, 'DefaultTime'),
      nodes: members.length || (numberField(record, 'TotalNodes') ?? 0),
      freeNodes: open.filter((node) => node.freeCpus === node.cpus).length,
      cpus: members.reduce((sum, node) => sum + node.cpus, 0) || (numberField(record, 'TotalCPUs') ?? 0),
      freeCpus: open.reduce((sum, node) => sum + node.freeCpus, 0),
      gpus: gpuTotals(members).map((gpu) => (state === 'up' ? gpu : { type: gpu.type, total: gpu.total, free: 0 })),
      minNodes: numberField(record, 'MinNodes') ?? 0,
      maxNodes: numberField(record, 'MaxNodes'),
      maxCpusPerNode: numberField(record, 'MaxCPUsPerNode'),
      maxMemoryBytesPerNode: maxMemoryMb ? maxMemoryMb * MEGABYTE : null,
      qos: field(record, 'QoS') || null,
      allowedAccounts: allowed('AllowAccounts'),
      allowedQos: allowed('AllowQos'),
    };
  });
}

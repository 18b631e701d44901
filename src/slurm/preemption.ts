// Which partitions' jobs can be preempted.
import type { NodeInfo } from './node-info.js';
import { field, listField, numberField, recordsOf } from './scontrol-records.js';

/**
 * A partition shows the cluster's PreemptMode unless it has its own, so the mode alone does not say.
 * Its jobs also need a rival: a partition of a higher tier on the same nodes.
 */
export function preemptiblePartitions(text: string, nodes: readonly NodeInfo[], preemptType = ''): string[] {
  if (/none|null/i.test(preemptType)) return [];
  const partitions = recordsOf(text, 'PartitionName').map((record) => ({
    name: field(record, 'PartitionName'),
    tier: numberField(record, 'PriorityTier') ?? 1,
    allowsPreemption: listField(record, 'PreemptMode').some((mode) => mode !== 'OFF' && mode !== 'GANG'),
  }));
  // Some sites hide their nodes.
  const shareNodes = (...names: string[]) =>
    nodes.length === 0 || nodes.some((node) => names.every((name) => node.partitions.includes(name)));
  // Where the job's QOS decides, a site that exempts some partitions has marked the others.
  const isMarked = /qos/i.test(preemptType) && partitions.some(({ allowsPreemption }) => !allowsPreemption);
  return partitions
    .filter(({ allowsPreemption }) => allowsPreemption)
    .filter(
      ({ name, tier }) => isMarked || partitions.some((rival) => rival.tier > tier && shareNodes(name, rival.name)),
    )
    .map(({ name }) => name);
}

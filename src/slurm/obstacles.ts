import { SortieError } from '../core/errors.js';
import type { Limit } from './accounts.js';
import { type Demand, exceedsAlone, type Request } from './demand.js';
import { type Facts, findQos, limitsFor, type PartitionInfo } from './facts.js';
import { gpusOn, hasFeatures } from './fit.js';
import { limitHint, limitPhrase } from './limit-reasons.js';
import { gpuTotals, MEGABYTE, type NodeInfo } from './node-info.js';
import { countPhrase, gpuPhrase, listPhrase, memoryPhrase, timePhrase } from './phrases.js';

/** A request, and what is known about the cluster that it is for. */
export interface JobOnCluster {
  cluster: string;
  request: Request;
  facts: Facts;
}

/** One thing that a node must have. */
interface NodeRequirement {
  phrase: string;
  isMet(node: NodeInfo): boolean;
  /** Says what these nodes have instead. */
  offer(nodes: NodeInfo[]): string;
  hint: string;
}

const TIME_HINT = 'Lower --time, or add retry.on: [timeout] and checkpoint.';

/** Why none of these partitions can ever serve the demand. Nodes that are down count: they may come back. */
export function findObstacle(job: JobOnCluster, demand: Demand, within: PartitionInfo[]): SortieError | undefined {
  const { cluster, facts } = job;
  const everywhere = within.length === facts.partitions.length;
  const place = everywhere ? `on ${cluster}` : `in ${partitionsPhrase(within)} on ${cluster}`;
  const inside = (node: NodeInfo, partitions: PartitionInfo[]) =>
    partitions.some(({ name }) => node.partitions.includes(name));

  let nodes = facts.nodes.filter((node) => inside(node, within));
  // Some sites hide their nodes.
  const nodesAreKnown = nodes.length > 0;
  // The requirements that have ruled out some nodes so far.
  const narrowedBy: string[] = [];
  const having = () => (narrowedBy.length > 0 ? ` with ${narrowedBy.join(' and ')}` : '');
  for (const { phrase, isMet, offer, hint } of nodesAreKnown ? nodeRequirements(demand, facts) : []) {
    if (!nodes.some(isMet)) return refused(`No node ${place}${having()} has ${phrase}: ${offer(nodes)}.`, hint);
    if (!nodes.every(isMet)) narrowedBy.push(phrase);
    nodes = nodes.filter(isMet);
  }

  const suitableNodes = (partition: PartitionInfo) =>
    nodesAreKnown ? nodes.filter((node) => inside(node, [partition])).length : partition.nodes;
  const most = Math.max(...within.map(suitableNodes));
  if (most < demand.nodes) {
    const message = `The job asks for ${countPhrase(demand.nodes, 'node')}${having()}, but ${place} it can get ${most}.`;
    return refused(message, 'Lower --nodes; `sortie nodes` shows what there is.');
  }

  let partitions = within.filter((partition) => suitableNodes(partition) >= demand.nodes);
  for (const { asked, allows, limitOf, hint } of partitionRules(job, demand)) {
    if (!partitions.some(allows)) {
      const offers = partitions.map((each, index) => `${each.name}${index === 0 ? ' allows' : ''} ${limitOf(each)}`);
      const subject = partitions.length === facts.partitions.length ? '' : ' that could take this job';
      const message =
        within.length === 1 && !everywhere
          ? `Partition ${within[0]?.name} on ${cluster} allows ${limitOf(within[0] as PartitionInfo)}, not ${asked}.`
          : `No partition on ${cluster}${subject} allows ${asked}: ${listPhrase(offers)}.`;
      return refused(message, hint);
    }
    partitions = partitions.filter(allows);
  }

  const limits = partitions.map((partition) => limitInTheWay(job, demand, partition));
  const [limit] = limits;
  if (!limit || limits.includes(undefined)) return undefined;
  const rule = limitPhrase({ ...limit, used: undefined });
  return refused(`The job can never start on ${cluster}: ${rule}.`, limitHint(limit));
}

export function partitionsPhrase(partitions: PartitionInfo[]): string {
  return `${partitions.length === 1 ? 'partition' : 'partitions'} ${listPhrase(partitions.map(({ name }) => name))}`;
}

export function refused(message: string, hint: string): SortieError {
  return new SortieError('refused', message, { hint });
}

function nodeRequirements({ gpus, features, cpus, memoryMb }: Demand, facts: Facts): NodeRequirement[] {
  const most = (nodes: NodeInfo[], amountOn: (node: NodeInfo) => number) =>
    nodes.reduce((max, node) => Math.max(max, amountOn(node)), 0);
  const needs: (NodeRequirement | undefined | false)[] = [
    gpus && {
      phrase: gpuPhrase(gpus.count, gpus.type),
      isMet: (node) => gpusOn(node, gpus.type) >= gpus.count,
      offer(nodes) {
        const largest = (type: string) => most(nodes, (node) => gpusOn(node, type));
        const offers = gpuTotals(nodes).map(({ type }) => gpuPhrase(largest(type), type));
        return offers.length > 0 ? `the most on one node is ${listPhrase(offers)}` : 'there are no GPUs';
      },
      hint: 'Change --gpus, which counts per node; `sortie gpus` shows what there is.',
    },
    features.length > 0 && {
      phrase: `the ${features.length === 1 ? 'feature' : 'features'} ${features.join(', ')}`,
      isMet: (node) => hasFeatures(node, features),
      offer: (nodes) => `they have ${listPhrase(nodes.flatMap((node) => node.features)) || 'no features'}`,
      hint: 'Change --features; `sortie nodes` shows those of each node.',
    },
    {
      phrase: countPhrase(cpus, 'CPU'),
      isMet: (node) => node.cpus >= cpus,
      offer: (nodes) => `the most is ${most(nodes, (node) => node.cpus)}`,
      hint: 'Lower --cpus, which counts per rank, or spread the ranks over more nodes.',
    },
    facts.tracksMemory && {
      phrase: `${memoryPhrase(memoryMb)} of memory`,
      isMet: (node) => node.memoryBytes >= memoryMb * MEGABYTE,
      offer: (nodes) => `the most is ${memoryPhrase(most(nodes, (node) => node.memoryBytes) / MEGABYTE)}`,
      hint: 'Lower --memory, which counts per node.',
    },
  ];
  return needs.filter((need) => !!need);
}

/** The limits that a partition can set. */
function partitionRules({ facts, request }: JobOnCluster, { timeSeconds, nodes, cpus, memoryMb }: Demand) {
  // A QOS can lift a partition's limits on time and nodes, by flags that Slurm does not show here.
  const mayLift = (partition: PartitionInfo, name: string, resource: string | undefined, amount: number) => {
    const capOf = (qos: string | null) =>
      findQos(facts, qos)?.limits.find((it) => it.name === name && it.resource === resource)?.value;
    const ownCap = request.qos ? (capOf(request.qos) ?? Infinity) : capOf('normal');
    return Math.max(capOf(partition.qos) ?? 0, ownCap ?? 0) >= amount;
  };
  return [
    {
      asked: timePhrase(timeSeconds),
      allows: (each: PartitionInfo) =>
        timeSeconds <= (each.maxTimeSeconds ?? Infinity) || mayLift(each, 'MaxWallPJ', undefined, timeSeconds / 60),
      limitOf: (each: PartitionInfo) => timePhrase(each.maxTimeSeconds ?? Infinity),
      hint: TIME_HINT,
    },
    {
      asked: countPhrase(nodes, 'node'),
      allows: (each: PartitionInfo) =>
        nodes <= (each.maxNodes ?? Infinity) || mayLift(each, 'MaxTRESPJ', 'node', nodes),
      limitOf: (each: PartitionInfo) => countPhrase(each.maxNodes ?? each.nodes, 'node'),
      hint: 'Lower --nodes.',
    },
    {
      asked: `${countPhrase(cpus, 'CPU')} per node`,
      allows: (each: PartitionInfo) => cpus <= (each.maxCpusPerNode ?? Infinity),
      limitOf: (each: PartitionInfo) => countPhrase(each.maxCpusPerNode ?? 0, 'CPU'),
      hint: 'Lower --cpus, which counts per rank.',
    },
    {
      asked: `${memoryPhrase(memoryMb)} of memory per node`,
      allows: (each: PartitionInfo) => memoryMb * MEGABYTE <= (each.maxMemoryBytesPerNode ?? Infinity),
      limitOf: (each: PartitionInfo) => memoryPhrase((each.maxMemoryBytesPerNode ?? 0) / MEGABYTE),
      hint: 'Lower --memory.',
    },
  ];
}

/** A limit that the job exceeds under every account and QOS that it might get. */
function limitInTheWay({ facts, request }: JobOnCluster, demand: Demand, partition: PartitionInfo): Limit | undefined {
  const accounts = request.account ? [request.account] : facts.accounts.map(({ name }) => name);
  const qosNames = request.qos ? [request.qos] : facts.qos.map(({ name }) => name);
  let found: Limit | undefined;
  for (const account of accounts) {
    for (const qos of qosNames) {
      const limits = limitsFor(facts, { account, qos, partition: partition.name });
      // A QOS's limit replaces the account's of the same kind, and either QOS may outrank the other.
      const isReplaced = ({ name, resource }: Limit) =>
        limits.some(
          (it) =>
            it.name === name && it.resource === resource && it.owner.startsWith('QOS') && !exceedsAlone(demand, it),
        );
      const exceeded = limits.find((limit) => exceedsAlone(demand, limit) && !isReplaced(limit));
      if (!exceeded) return undefined;
      found ??= exceeded;
    }
  }
  return found;
}

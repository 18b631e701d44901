import { type AccountInfo, type Limit, parseAccounts, type QosInfo } from './accounts.js';
import { type NodeInfo, parseNodes } from './node-info.js';
import { closedPartitions, type PartitionInfo, parsePartitions } from './partition-info.js';
import { preemptiblePartitions } from './preemption.js';
import { field, listField, numberField, recordsOf } from './scontrol-records.js';

export { gpuTotals, type NodeInfo } from './node-info.js';
export type { PartitionInfo } from './partition-info.js';

// Run these with SLURM_TIME_FORMAT=%s.
export const NODES_COMMAND = ['scontrol', '-a', '-d', '-o', 'show', 'nodes'];
export const PARTITIONS_COMMAND = ['scontrol', '-a', '-o', 'show', 'partitions'];
export const CONFIG_COMMAND = ['scontrol', 'show', 'config'];
export const RESERVATIONS_COMMAND = ['scontrol', '-o', 'show', 'reservations'];

export function limitsCommand(user: string): string[] {
  return ['scontrol', '-o', 'show', 'assoc_mgr', `users=${user}`, 'flags=users,assoc,qos'];
}

/** What a cluster offers and allows. It is plain data, so it can be cached as JSON. */
export interface Facts {
  nodes: NodeInfo[];
  partitions: PartitionInfo[];
  /** The most tasks in one array, numbered from 0. */
  maxArraySize: number;
  /** The most jobs and array tasks queued at once, under the default account, QOS and partition. */
  maxSubmitJobs?: number;
  /** By partition, where it or the cluster sets one. */
  maxMemoryPerCpuMb?: Record<string, number>;
  /** The cluster's own limit, for the partitions that set none. */
  maxMemoryPerNodeMb?: number;
  /** The partitions whose jobs may be preempted, if there are any. */
  preemptible?: string[];
  /** Slurm's version. Empty if the config could not be read. */
  version: string;
  accounting: boolean;
  tracksMemory: boolean;
  /** Slurm kills every process of a step that uses too much memory. Otherwise the kernel picks one, if any. */
  killsWholeStep?: true;
  /** Accounts and QOS have no limits here if the site does not enforce them. */
  accounts: AccountInfo[];
  qos: QosInfo[];
  reservations: Reservation[];
}

interface Reservation {
  name: string;
  /** Seconds since 1970. */
  start: number;
  end: number;
  maintenance: boolean;
}

/** Where a job is charged and queued; for what is absent, the site's default counts. */
export interface Placement {
  account?: string;
  qos?: string;
  partition?: string;
}

/** The output of the commands above. */
interface CommandOutputs {
  nodes: string;
  partitions: string;
  config?: string;
  limits?: string;
  reservations?: string;
}

const DEFAULT_MAX_ARRAY_SIZE = 1001;

export function parseFacts(texts: CommandOutputs): Facts {
  const setting = (key: string) => new RegExp(`^${key} *= (.*)$`, 'm').exec(texts.config ?? '')?.[1]?.trim();
  const nodes = parseNodes(texts.nodes, closedPartitions(texts.partitions));
  const { accounts, qos } = parseAccounts(texts.limits ?? '');
  if (!/limits|safe|all/.test(setting('AccountingStorageEnforce') ?? 'limits')) {
    for (const holder of [...accounts, ...qos]) holder.limits = [];
  }
  const maxArrayTasks = /max_array_tasks=(\d+)/i.exec(setting('SchedulerParameters') ?? '')?.[1] ?? Infinity;
  const maxMemoryPerNodeMb = Number(setting('MaxMemPerNode'));
  const killSettings = `${setting('JobAcctGatherParams')} ${setting('TaskPluginParam')}`;
  const preemptible = preemptiblePartitions(texts.partitions, nodes, setting('PreemptType'));
  const facts: Facts = {
    nodes,
    partitions: parsePartitions(texts.partitions, nodes),
    maxArraySize: Math.min(Number(setting('MaxArraySize') ?? DEFAULT_MAX_ARRAY_SIZE), Number(maxArrayTasks)),
    version: setting('SLURM_VERSION') ?? '',
    accounting: /slurmdbd/.test(setting('AccountingStorageType') ?? ''),
    // A site that does not track memory often leaves RealMemory at its default of 1 MB.
    tracksMemory:
      /memory/i.test(setting('SelectTypeParameters') ?? 'memory') &&
      (nodes.length === 0 || nodes.some((node) => node.memoryBytes > 1024 ** 2)),
    ...(/(?<!No)OverMemoryKill|OOMKillStep/i.test(killSettings) && { killsWholeStep: true }),
    ...(maxMemoryPerNodeMb > 0 && { maxMemoryPerNodeMb }),
    ...memoryLimitsPerCpu(texts.partitions, Number(setting('MaxMemPerCPU'))),
    ...(preemptible.length > 0 && { preemptible }),
    accounts,
    qos,
    reservations: recordsOf(texts.reservations ?? '', 'ReservationName').flatMap(parseReservation),
  };
  const maxSubmitJobs = submitLimit(facts, {});
  return maxSubmitJobs === undefined ? facts : { ...facts, maxSubmitJobs };
}

function memoryLimitsPerCpu(partitions: string, ofCluster: number): Pick<Facts, 'maxMemoryPerCpuMb'> {
  const limits = recordsOf(partitions, 'PartitionName').flatMap((record) => {
    const limit = numberField(record, 'MaxMemPerNode') ? 0 : numberField(record, 'MaxMemPerCPU') || ofCluster;
    return limit ? [[field(record, 'PartitionName'), limit]] : [];
  });
  return limits.length > 0 ? { maxMemoryPerCpuMb: Object.fromEntries(limits) } : {};
}

/** The most jobs and array tasks that may be queued at once with this account, QOS and partition. */
export function submitLimit(facts: Facts, job: Placement): number | undefined {
  const limits = limitsFor(facts, job).filter(({ name }) => name.includes('SubmitJobs'));
  return limits.length > 0 ? Math.min(...limits.map(({ value }) => value)) : undefined;
}

/** The limits on a job, in Slurm's order of precedence. A user's default QOS is not shown, so `normal` is assumed. */
export function limitsFor(facts: Facts, job: Placement): Limit[] {
  const [partition] = partitionsFor(facts, job.partition);
  const accounts = facts.accounts.filter(({ name, default: isDefault }) =>
    job.account ? name === job.account.toLowerCase() : isDefault,
  );
  const account =
    accounts.find((each) => each.partition === partition?.name) ?? accounts.find((each) => each.partition === null);
  const qos = [partition?.qos, job.qos ?? 'normal'].map((name) => findQos(facts, name));
  return [...qos, account].flatMap((holder) => holder?.limits ?? []);
}

export function findQos(facts: Facts, name: string | null | undefined): QosInfo | undefined {
  return facts.qos.find((qos) => qos.name.toLowerCase() === name?.toLowerCase());
}

/** The partitions in a comma-separated list, or the default one. */
export function partitionsFor(facts: Facts, names: string | undefined): PartitionInfo[] {
  return facts.partitions.filter((partition) =>
    names ? names.split(',').includes(partition.name) : partition.default,
  );
}

function parseReservation(record: string): Reservation[] {
  const start = numberField(record, 'StartTime');
  const end = numberField(record, 'EndTime');
  const maintenance = listField(record, 'Flags').includes('MAINT');
  return start && end ? [{ name: field(record, 'ReservationName'), start, end, maintenance }] : [];
}

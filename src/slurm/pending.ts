import { demandsOf, exceedsAlone, type Request } from './demand.js';
import { type Facts, partitionsFor } from './facts.js';
import {
  isBudget,
  isPerJob,
  type LimitReason,
  limitPhrase,
  limitsMatching,
  readLimitReason,
  reasonPhrase,
} from './limit-reasons.js';
import { countPhrase, listPhrase, plainText, timePhrase } from './phrases.js';

/** By Slurm's reason, for jobs that may still start. */
const WAITS: Record<string, string> = {
  None: 'Waiting for the scheduler to look at it.',
  SchedDefer: 'Waiting for the scheduler to look at it.',
  Priority: 'Waiting behind jobs with higher priority.',
  Resources: 'Waiting for resources to become free.',
  Dependency: 'Waiting for the jobs it depends on.',
  BeginTime: 'Waiting for its earliest start time, which Slurm sets about two minutes ahead after a requeue.',
  JobHeldUser: 'Held: it will not start until you release it with `scontrol release`.',
  JobHeldAdmin: 'Held: it will not start until an administrator releases it.',
  JobHoldMaxRequeue: 'Held after too many requeues: it will not start until it is released with `scontrol release`.',
  JobLaunchFailure: 'Slurm could not launch it on its node.',
  JobArrayTaskLimit: 'Waiting for other tasks of the sweep to end, since only so many may run at once.',
  Licenses: 'Waiting for a licence to become free.',
  Reservation: 'Waiting for its reservation to begin or to have room.',
  Prolog: "Waiting for the site's prolog to prepare its nodes.",
  Cleaning: 'Waiting for its previous attempt to be cleaned up.',
  NodeDown: 'Waiting for a node that is down to come back.',
  Constraints: 'Waiting for nodes with the features it asks for.',
  PartitionDown: 'Its partition is down: it will not start until an administrator brings that up.',
  PartitionInactive: 'Its partition is inactive: it will not start until an administrator brings that up.',
  // Shown for a while by jobs that then start, also on sites that have no accounts.
  InvalidAccount: 'Slurm has not accepted its account so far; if this lasts, it cannot start.',
  InvalidQOS: 'Slurm has not accepted its QOS so far; if this lasts, it cannot start.',
  AccountingPolicy: 'Waiting on a limit of its account or QOS.',
  AssociationJobLimit: 'Waiting for other jobs to end, since its account limits how many run at once.',
  AssociationResourceLimit: 'Waiting on a resource limit of its account.',
  AssociationTimeLimit: 'Waiting on a time limit of its account.',
  QOSJobLimit: 'Waiting for other jobs to end, since its QOS limits how many run at once.',
  QOSResourceLimit: 'Waiting on a resource limit of its QOS.',
  QOSTimeLimit: 'Waiting on a time limit of its QOS.',
  QOSUsageThreshold: 'Waiting for recent usage to fall below the threshold of its QOS.',
  BurstBufferResources: 'Waiting for room in the burst buffer.',
  BurstBufferStageIn: 'Waiting for its files to reach the burst buffer.',
  MaxPoweredUpNodes: 'Waiting because the site limits how many nodes are powered up.',
};

/** By Slurm's reason, for jobs that never will. */
const NEVER: Record<string, string> = {
  PartitionTimeLimit: 'it asks for more time than its partition allows',
  PartitionNodeLimit: 'it asks for a number of nodes that its partition does not allow',
  PartitionConfig: 'it asks for more than its partition has or allows',
  MaxMemPerLimit: 'it asks for more memory than its partition allows',
  BadConstraints: 'no set of nodes has what it asks for',
  DependencyNeverSatisfied: 'a job it depends on did not end the way it needs',
  AccountNotAllowed: 'its account may not use its partition',
  QOSNotAllowed: 'its QOS may not be used in its partition',
  ReservationDeleted: 'its reservation was deleted',
  DeadLine: 'it cannot finish before its deadline',
};

const NOT_PERMITTED = /(account|QOS|group) (?:not )?permitted to use this partition/;
const DELETED_RESERVATION = /^Reservation \S+ was deleted/;

/**
 * One sentence on why a job waits, and on whether it can ever start. Given the job's request, it can be more exact.
 * If the job can never start, the sentence begins with `never`.
 */
export function explainPending(reason: string, facts?: Facts, job: Request = {}, never = 'It can never start'): string {
  const code = codeOf(reason);
  // Slurm's reason is about one of the job's partitions, and another may take the job.
  if (job.partition?.includes(',') && dependsOnPartition(code, facts, job)) {
    return `Waiting in the partitions ${listPhrase(job.partition.split(','))}; for one of them, Slurm gives the reason "${code}".`;
  }
  const limit = readLimitReason(code);
  if (limit) return explainLimit(limit, facts, job, never);
  if (Object.hasOwn(NEVER, code)) return `${never}: ${NEVER[code]}${partitionLimits(code, facts, job)}.`;
  if (Object.hasOwn(WAITS, code)) return WAITS[code] as string;
  const barred = NOT_PERMITTED.exec(code)?.[1];
  if (barred) return `${never}: its ${barred} may not use its partition${bracketed(code)}.`;
  if (/Reserved for maintenance/i.test(code)) return explainMaintenance(facts);
  if (/reserved for other job/i.test(code)) return 'Waiting for nodes that are set aside for another job.';
  if (/^ReqNodeNotAvail|^Nodes required for job are DOWN/.test(code)) {
    const nodes = /UnavailableNodes:(\S+)/.exec(code)?.[1];
    return `Waiting for nodes that are down, drained, reserved or kept for other jobs${nodes ? ` (${nodes})` : ''}.`;
  }
  if (/\bheld\b/i.test(code))
    return `Held (${code}): it will not start until it is released with \`scontrol release\`.`;
  return `Waiting; Slurm gives the reason "${code}".`;
}

/** Whether the reason would rule the job out, if it held for all of the job's partitions. */
function dependsOnPartition(code: string, facts: Facts | undefined, job: Request): boolean {
  if (/^(DependencyNeverSatisfied|ReservationDeleted|DeadLine)$/.test(code)) return false;
  const limit = readLimitReason(code);
  return (
    neverStarts(code) || /^Partition/.test(code) || Boolean(limit && facts && limitBelowRequest(limit, facts, job))
  );
}

function limitBelowRequest(reason: LimitReason, facts: Facts, job: Request) {
  return limitsMatching(reason, facts, job).find((limit) => demandsOf(job).every((each) => exceedsAlone(each, limit)));
}

/** Whether facts about the cluster would add to the explanation. */
export function needsFigures(reason: string): boolean {
  const code = codeOf(reason);
  return readLimitReason(code) !== undefined || /^Partition(Time|Node)Limit$|Reserved for maintenance/i.test(code);
}

/** Whether waiting cannot help. A job queued in several partitions shows the reason of just one of them. */
export function neverStarts(reason: string): boolean {
  const code = codeOf(reason);
  const limit = readLimitReason(code);
  return limit ? isPerJob(limit) : Object.hasOwn(NEVER, code) || NOT_PERMITTED.test(code);
}

// squeue's %R puts the reason in parentheses, and scontrol turns its spaces into underscores.
function codeOf(reason: string): string {
  const text = plainText(reason).replace(/^\((.*)\)$/, '$1');
  const code = (text.includes(' ') ? text : text.replaceAll('_', ' ')) || 'None';
  return DELETED_RESERVATION.test(code) ? 'ReservationDeleted' : code;
}

function explainLimit(reason: LimitReason, facts: Facts | undefined, job: Request, never: string): string {
  const limits = facts ? limitsMatching(reason, facts, job) : [];
  const tooSmall = facts && limitBelowRequest(reason, facts, job);
  const limit = tooSmall ?? limits[0];
  const rule = limit ? limitPhrase(limit) : reasonPhrase(reason);
  if (isPerJob(reason) || tooSmall) return `${never}: ${rule}.`;
  if (isBudget(reason)) return `Waiting because ${rule}; it cannot start until that allowance is renewed or raised.`;
  const caveat = reason.resource === undefined ? '' : ', unless it alone asks for more';
  return `Waiting because ${rule}; it can start when other jobs end${caveat}.`;
}

function partitionLimits(code: string, facts: Facts | undefined, job: Request): string {
  const limits = (facts ? partitionsFor(facts, job.partition) : []).flatMap((partition) => {
    const { name, maxTimeSeconds, maxNodes, nodes } = partition;
    if (code === 'PartitionTimeLimit' && maxTimeSeconds) return [`${name} allows ${timePhrase(maxTimeSeconds)}`];
    if (code !== 'PartitionNodeLimit') return [];
    const most = countPhrase(Math.min(maxNodes ?? nodes, nodes), 'node');
    return [`${name} allows ${partition.minNodes > 1 ? `${partition.minNodes} to ` : ''}${most}`];
  });
  return limits.length > 0 ? ` (${listPhrase(limits)})` : '';
}

function explainMaintenance(facts: Facts | undefined): string {
  const [next] = (facts?.reservations ?? []).filter((each) => each.maintenance).sort((a, b) => a.start - b.start);
  const moment = (seconds: number) => new Date(seconds * 1000).toISOString().slice(0, 16).replace('T', ' ');
  const when = next ? ` (${moment(next.start)} to ${moment(next.end)} UTC)` : '';
  return `Waiting until after maintenance${when}, since it could not finish before; a shorter --time may start sooner.`;
}

function bracketed(code: string): string {
  return / \(.*\)$/.exec(code)?.[0] ?? '';
}

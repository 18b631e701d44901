import type { Limit } from './accounts.js';
import { type Facts, limitsFor, type Placement } from './facts.js';
import { countPhrase, gpuPhrase, memoryPhrase, timePhrase } from './phrases.js';

/** What one of Slurm's 150 or so reasons like `QOSMaxGRESPerUser` says, read from the parts of its name. */
export interface LimitReason {
  holder: 'QOS' | 'account';
  /** The name of the limit, as in `Limit`. */
  name: string;
  /** The start of the resource's name, as in `Limit`; empty if Slurm does not say which. */
  resource: string | undefined;
}

const REASON =
  /^(QOS|Assoc)?(Grp|Max|Min)(Cpu|CPU|Memory|Mem|Node|GRES|Billing|Energy|License|BB|Unknown|SubmitJobs?|Jobs|WallDuration|Wall)(RunMinutes|RunMins|Minutes)?(?:Per(Job|Node|User|Account))?(?:Limit|NotSatisfied)?$/;

export function readLimitReason(reason: string): LimitReason | undefined {
  const [, prefix, kind, subject, timed, per] = REASON.exec(reason) ?? [];
  if (!subject || (!prefix && !per)) return undefined;
  const holder = prefix === 'Assoc' ? 'account' : 'QOS';
  const suffix = per ? `P${per[0]}` : kind === 'Min' ? 'PJ' : '';
  const counted = /^(Submit|Jobs|Wall)/.exec(subject)?.[1]?.replace('Submit', 'SubmitJobs');
  if (counted) return { holder, name: kind + counted + suffix, resource: undefined };
  const minutes = timed ? (timed.startsWith('Run') ? 'RunMins' : 'Mins') : '';
  const resource = subject.toLowerCase().replace('memory', 'mem').replace('unknown', '');
  return { holder, name: `${kind}TRES${minutes}${suffix}`, resource };
}

/** The limits that a reason may refer to. The one closest to being used up comes first. */
export function limitsMatching(reason: LimitReason, facts: Facts, job: Placement): Limit[] {
  const matches = (limit: Limit) =>
    limit.name === reason.name &&
    limit.owner.startsWith(reason.holder) &&
    (limit.resource ?? '').startsWith(reason.resource ?? '');
  const fullness = ({ used = 0, value }: Limit) => (used + 1) / (value + 1);
  return limitsFor(facts, job)
    .filter(matches)
    .sort((a, b) => fullness(b) - fullness(a));
}

/** `QOS short allows 2 GPUs per user (2 in use)`. */
export function limitPhrase(limit: Limit): string {
  const verb = limit.name.startsWith('Min') ? 'requires at least' : 'allows';
  const used = limit.used
    ? ` (${formatValue(limit, Math.round(limit.used))} ${isBudget(limit) ? 'spent' : 'in use'})`
    : '';
  return `${limit.owner} ${verb} ${amountPhrase(limit)} ${scopePhrase(limit.name)}${used}`;
}

/** The same without numbers: `its QOS limits GPUs per user`. */
export function reasonPhrase(reason: LimitReason): string {
  const verb = reason.name.startsWith('Min') ? 'sets a minimum of' : 'limits';
  return `its ${reason.holder} ${verb} ${subjectPhrase(reason)} ${scopePhrase(reason.name)}`;
}

/** A limit on a single job: waiting does not help. */
export function isPerJob({ name }: { name: string }): boolean {
  return /P[JN]$/.test(name);
}

/** An allowance that is spent over time, and not freed when jobs end. */
export function isBudget({ name }: { name: string }): boolean {
  return name === 'GrpTRESMins' || name === 'GrpWall';
}

export function limitHint({ name, resource = '' }: Pick<Limit, 'name' | 'resource'>): string {
  if (name.includes('Jobs')) return 'Wait for some of your jobs to end, or submit fewer tasks at once.';
  if (isBudget({ name })) return "Choose another --account or --qos, or ask the site's administrators for more.";
  const flags = { cpu: '--cpus', mem: '--memory', node: '--nodes', gres: '--gpus' };
  const flag = Object.entries(flags).find(([start]) => resource.startsWith(start))?.[1] ?? 'the request';
  const change = /Wall|Mins/.test(name) ? 'Lower --time' : `${name.startsWith('Min') ? 'Raise' : 'Lower'} ${flag}`;
  return `${change}, or choose another --qos or --account.`;
}

function amountPhrase(limit: Limit): string {
  const { name, resource = '', value } = limit;
  if (name.includes('Wall')) return formatValue(limit, value);
  if (name.includes('Jobs')) return countPhrase(value, name.includes('Submit') ? 'queued job' : 'running job');
  if (name.includes('Mins')) return `${value} ${subjectPhrase(limit)}`;
  if (resource === 'mem') return `${formatValue(limit, value)} of memory`;
  if (/^gres\/gpu(:|$)/.test(resource)) return gpuPhrase(value, resource.split(':')[1]);
  return countPhrase(value, unitOf(resource));
}

function formatValue({ name, resource }: Limit, value: number): string {
  if (name.includes('Wall')) return timePhrase(value * 60);
  return resource === 'mem' && !name.includes('Mins') ? memoryPhrase(value) : String(value);
}

function subjectPhrase({ name, resource = '' }: Pick<Limit, 'name' | 'resource'>): string {
  if (name.includes('Wall')) return 'time';
  if (name.includes('Jobs')) return name.includes('Submit') ? 'queued jobs' : 'running jobs';
  if (name.includes('Mins')) return `${unitOf(resource)}-minutes${name.includes('Run') ? ' of running jobs' : ''}`;
  return resource === 'mem' ? 'memory' : `${unitOf(resource)}s`;
}

function unitOf(resource: string): string {
  if (/^gres(\/gpu(:|$)|$)/.test(resource)) return 'GPU';
  const units: Record<string, string> = { cpu: 'CPU', mem: 'MB', node: 'node', bb: 'burst buffer', '': 'resource' };
  return units[resource] ?? `${resource} unit`;
}

function scopePhrase(name: string): string {
  const scopes: Record<string, string> = { PJ: 'per job', PN: 'per node', PU: 'per user', PA: 'per account' };
  return scopes[name.slice(-2)] ?? (name.startsWith('Grp') ? 'in all' : 'per user');
}

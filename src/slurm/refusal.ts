import type { SortieError } from '../core/errors.js';
import { demandsOf, exceedsAlone, type Request } from './demand.js';
import { type Facts, findQos, partitionsFor } from './facts.js';
import { explainPartition, obstacleIn, unknownName, whyImpossible } from './impossible.js';
import { limitHint, limitPhrase, limitsMatching, readLimitReason, reasonPhrase } from './limit-reasons.js';
import { type JobOnCluster, refused } from './obstacles.js';
import { explainPending, neverStarts } from './pending.js';
import { listPhrase, plainText, timePhrase } from './phrases.js';

type Refusal = JobOnCluster & { text: string };

/** The first explainer whose pattern matches and that returns an error is used. */
const EXPLAINERS: [RegExp, (refusal: Refusal) => SortieError | undefined][] = [
  [/invalid partition|No partition specified/i, explainPartition],
  [/Invalid account|account not permitted|AccountNotAllowed/i, explainAccount],
  [/Invalid qos|QOS not permitted|QOSNotAllowed/i, explainQos],
  [/Invalid job array/i, explainArray],
  [/Job dependency problem/i, explainDependency],
  [/Max|Min|Grp/, explainLimit],
  [
    /node configuration|generic resource|Invalid feature|Node count|More processors|time limit is invalid|can not be satisfied|Memory required|accounting\/QOS policy|^Partition(Time|Node)Limit|^PartitionConfig|^BadConstraints|^MaxMemPerLimit/i,
    explainRequest,
  ],
  [/time limit is invalid|^PartitionTimeLimit/i, explainTime],
];

/** Slurm's standard lines, which add nothing to an explanation. Any other line may be advice from the site. */
const STOCK_LINE =
  /^(Batch job submission failed|allocation failure|invalid partition|Invalid generic)|satisfied$|^\w+$/;

/** Puts sbatch's complaint, or the reason of a job that can never start, in plain words. */
export function explainRefusal(refusal: Refusal): SortieError {
  const lines = refusal.text
    .split('\n')
    .map((line) => plainText(line).replace(/^s(batch|run|alloc): (error: )?/, ''))
    .filter(Boolean);
  const text = lines.join(' ');
  const isReason = lines.length === 1 && neverStarts(text);
  const advice = isReason ? [] : lines.filter((line) => !STOCK_LINE.test(line));
  const spelling = spellingHint(advice.join(' '), refusal.request);
  for (const [pattern, explain] of EXPLAINERS) {
    const error = pattern.test(text) ? explain({ ...refusal, text }) : undefined;
    if (!error) continue;
    if (advice.length === 0) return error;
    return refused(
      `${error.message} Slurm says: ${advice.join(' ')}`,
      [error.hint, spelling].filter(Boolean).join(' '),
    );
  }
  const hint = '`sortie partitions` and `sortie nodes` show what the cluster offers; --dry-run shows what is sent.';
  if (isReason) {
    const { facts, request, cluster } = refusal;
    return refused(explainPending(text, facts, request, `The job can never start on ${cluster}`), hint);
  }
  // A filter may answer with one of Slurm's own errors, and no words of its own.
  const guess = spellingHint(text, refusal.request);
  const said = text.replace('Batch job submission failed: ', '') || 'it gave no reason.';
  return refused(
    `Slurm on ${refusal.cluster} refused the job: ${said}`,
    spelling ?? (guess ? `${hint} ${guess}` : hint),
  );
}

/** Some sites' filters accept only other options than those that sortie sends for GPUs and ranks. */
function spellingHint(complaint: string, request: Request): string | undefined {
  const [{ nodes = 1, gpus = undefined } = {}] = demandsOf(request);
  const options: [name: string, value: string | number][] = [];
  if (gpus && /gres|--gpus/i.test(complaint)) {
    const name = /--(gpus-per-(node|task))/.exec(complaint)?.[1];
    const isAskedFor = name && !/--gpus(?![\w-])/.test(complaint);
    const count = isAskedFor ? gpus.count : gpus.count * nodes;
    if (isAskedFor && name === 'gpus-per-task') options.push([name, 'true']);
    else options.push([isAskedFor ? name : 'gpus', gpus.type ? `${gpus.type}:${count}` : count]);
  }
  if (/ntasks|num_tasks|number of tasks|task count|(^|\s)-n\b/i.test(complaint)) {
    const ranks = request.ranks === 'gpus' ? (gpus?.count ?? 1) : (request.ranks ?? 1);
    const isPerNode = /ntasks-per-node/.test(complaint) && !/ntasks(?!-)/.test(complaint);
    options.push(isPerNode ? ['ntasks-per-node', ranks] : ['ntasks', ranks * nodes]);
  }
  if (options.length === 0) return undefined;
  const flags = options.map(([name, value]) => `--sbatch ${name}=${value}`).join(' ');
  const defaults = options.map(([name]) => `${name}: true`).join(', ');
  return `If the site wants other options, add ${flags}. For every job, put \`sbatch: {${defaults}}\` in the cluster's \`defaults\`.`;
}

function explainRequest(refusal: Refusal): SortieError | undefined {
  const { facts, request } = refusal;
  return whyImpossible(refusal) ?? obstacleIn(refusal, partitionsFor(facts, request.partition)) ?? unknownName(refusal);
}

// The time came from a default of the account or QOS, or the site demands one.
function explainTime({ cluster, request, facts }: Refusal): SortieError | undefined {
  const offers = partitionsFor(facts, request.partition).flatMap(({ name, maxTimeSeconds }) =>
    maxTimeSeconds ? [`partition ${name} allows ${timePhrase(maxTimeSeconds)}`] : [],
  );
  if (offers.length === 0) return undefined;
  const time = request.timeSeconds ? `a time of ${timePhrase(request.timeSeconds)}` : 'the job without a time';
  return refused(`${cluster} cannot run ${time}: ${listPhrase(offers)}.`, 'Set --time within that limit.');
}

function explainAccount({ cluster, request, facts }: Refusal): SortieError {
  const names = facts.accounts.map(({ name }) => name);
  const yours = names.length > 0 ? ` Your accounts: ${listPhrase(names)}.` : '';
  const account = request.account ?? facts.accounts.find((each) => each.default)?.name;
  const hint = "Set --account, or `defaults.account` in the cluster's config.";
  if (!account) return refused(`${cluster} needs an account, and you have no default one there.${yours}`, hint);
  if (!names.includes(account.toLowerCase()))
    return refused(`You cannot use account ${account} on ${cluster}.${yours}`, hint);
  const [partition] = partitionsFor(facts, request.partition);
  const allowed = partition?.allowedAccounts ? `, which allows ${listPhrase(partition.allowedAccounts)}` : '';
  const where = partition ? `partition ${partition.name}` : 'that partition';
  const message = `Account ${account} may not use ${where} on ${cluster}${allowed}.${yours}`;
  return refused(message, 'Choose another --account or --partition.');
}

function explainQos({ cluster, request, facts }: Refusal): SortieError {
  const [partition] = partitionsFor(facts, request.partition);
  const problem =
    request.qos && facts.qos.length > 0 && !findQos(facts, request.qos)
      ? `${cluster} has no QOS ${request.qos}.`
      : `${request.qos ? `QOS ${request.qos}` : 'The default QOS'} is not available to this account or partition on ${cluster}.`;
  const offer = partition?.allowedQos
    ? ` Partition ${partition.name} allows ${listPhrase(partition.allowedQos)}.`
    : otherQos(facts, request.qos);
  return refused(
    problem + offer,
    'Change --qos; `sortie exec --login -- sacctmgr show assoc` shows who may use which.',
  );
}

function otherQos(facts: Facts, asked: string | undefined): string {
  const others = facts.qos.filter((qos) => qos !== findQos(facts, asked)).map(({ name }) => name);
  return others.length > 0 ? ` The cluster has ${listPhrase(others)}.` : '';
}

function explainArray({ cluster, facts }: Refusal): SortieError {
  if (facts.maxArraySize === 0) return refused(`${cluster} has job arrays turned off.`, 'Submit the tasks as runs.');
  const message = `${cluster} refused the job array: it allows ${facts.maxArraySize} tasks in one, numbered from 0.`;
  return refused(message, 'Submit fewer tasks at once.');
}

function explainDependency({ cluster }: Refusal): SortieError {
  const message = `Slurm on ${cluster} cannot make the job wait: it no longer knows a job that this one depends on.`;
  return refused(message, 'If that job has ended, leave it out of `after`.');
}

function explainLimit({ text, cluster, request, facts }: Refusal): SortieError | undefined {
  const reason = text.split(/\W+/).map(readLimitReason).find(Boolean);
  if (!reason) return undefined;
  const limits = limitsMatching(reason, facts, request);
  const limit = limits.find((each) => demandsOf(request).some((demand) => exceedsAlone(demand, each))) ?? limits[0];
  const rule = limit ? limitPhrase(limit) : reasonPhrase(reason);
  return refused(`${cluster} cannot take the job: ${rule}.`, limitHint(reason));
}

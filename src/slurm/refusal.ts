import { SortieError } from '../errors.js';
import { demandsOf, exceedsAlone } from './demand.js';
import { type Facts, findQos, type PartitionInfo, partitionsFor } from './facts.js';
import { noGpus, siteFeature, siteGpuType } from './fit.js';
import { limitHint, limitPhrase, limitsMeant, readLimitReason, reasonPhrase } from './limit-reasons.js';
import { gpuTotals } from './node-info.js';
import { findObstacle, partitionsPhrase, type Question, refused } from './obstacles.js';
import { explainPending, neverStarts } from './pending.js';
import { listPhrase, plainText, timePhrase } from './phrases.js';

type Refusal = Question & { text: string };

/** The first that matches and has something to say wins. */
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

/** Lines of Slurm's that add nothing to an explanation. Any other may be advice from the site. */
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
  for (const [pattern, explain] of EXPLAINERS) {
    const error = pattern.test(text) ? explain({ ...refusal, text }) : undefined;
    if (!error) continue;
    const advice = isReason ? [] : lines.filter((line) => !STOCK_LINE.test(line));
    return advice.length > 0 ? refused(`${error.message} Slurm says: ${advice.join(' ')}`, error.hint ?? '') : error;
  }
  const hint = '`sortie partitions` and `sortie nodes` show what the cluster offers; --dry-run shows what is sent.';
  if (isReason) {
    const why = explainPending(text, refusal.facts, refusal.request);
    return refused(why.replace(/^It can never start/, `The job can never start on ${refusal.cluster}`), hint);
  }
  const said = text.replace('Batch job submission failed: ', '') || 'it gave no reason.';
  return refused(`Slurm on ${refusal.cluster} refused the job: ${said}`, hint);
}

/** An error only if the request cannot be served in any partition it might go to: sites reroute jobs that name none. */
export function whyImpossible(question: Question): SortieError | undefined {
  const { facts, request } = question;
  if (facts.partitions.length === 0) return undefined;
  if (missingPartition(question)) return explainPartition(question);
  return obstacleIn(question, request.partition ? partitionsFor(facts, request.partition) : facts.partitions);
}

function obstacleIn(question: Question, partitions: PartitionInfo[]): SortieError | undefined {
  if (partitions.length === 0) return undefined;
  const demands = demandsOf(question.request);
  const obstacles = demands.map((demand) => findObstacle(question, demand, partitions));
  if (obstacles.includes(undefined)) return undefined;
  const unknown = unknownName(question);
  if (unknown) return unknown;

  const { message, hint } = obstacles[0] as SortieError;
  const others = usable(question).filter(
    (other) => !partitions.includes(other) && demands.some((demand) => !findObstacle(question, demand, [other])),
  );
  if (others.length === 0) return obstacles[0];
  return refused(
    `${message} It would fit in ${partitionsPhrase(others)}.`,
    `Try --partition ${others[0]?.name}. ${hint}`,
  );
}

/** A feature, or every one of the GPU types, that the cluster lacks altogether. */
function unknownName({ cluster, request, facts }: Question): SortieError | undefined {
  const failure = (lookUp: () => unknown) => {
    try {
      lookUp();
      return undefined;
    } catch (error) {
      if (error instanceof SortieError) return error;
      throw error;
    }
  };
  if (request.gpus && facts.nodes.length > 0 && gpuTotals(facts.nodes).length === 0) return noGpus(cluster);
  const gpus = (request.gpus ?? []).map(({ type }) => failure(() => type && siteGpuType(facts, type, cluster)));
  const features = (request.features ?? []).map((name) => failure(() => siteFeature(facts, name, cluster)));
  return (gpus.includes(undefined) ? undefined : gpus[0]) ?? features.find(Boolean);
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

function missingPartition({ request, facts }: Question): string | undefined {
  return request.partition?.split(',').find((name) => partitionsFor(facts, name).length === 0);
}

function explainPartition(question: Question): SortieError | undefined {
  const missing = missingPartition(question);
  const names = usable(question).map(({ name, default: isDefault }) => (isDefault ? `${name} (default)` : name));
  if (names.length === 0 || (!missing && partitionsFor(question.facts, question.request.partition).length > 0)) {
    return undefined;
  }
  return refused(
    `${question.cluster} has no ${missing ? `partition ${missing}` : 'default partition'}. Its partitions: ${listPhrase(names)}.`,
    'Choose one with --partition; `sortie partitions` shows their limits.',
  );
}

function usable({ facts, request }: Question): PartitionInfo[] {
  const accounts = request.account ? [request.account] : facts.accounts.map(({ name }) => name);
  return facts.partitions.filter(
    ({ state, hidden, allowedAccounts }) =>
      state === 'up' &&
      !hidden &&
      (accounts.length === 0 || accounts.some((name) => allowedAccounts?.includes(name) ?? true)),
  );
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
      : `${request.qos ? `QOS ${request.qos}` : 'The default QOS'} is not open to this account or partition on ${cluster}.`;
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
  const limits = limitsMeant(reason, facts, request);
  const limit = limits.find((each) => demandsOf(request).some((demand) => exceedsAlone(demand, each))) ?? limits[0];
  const rule = limit ? limitPhrase(limit) : reasonPhrase(reason);
  return refused(`${cluster} cannot take the job: ${rule}.`, limitHint(reason));
}

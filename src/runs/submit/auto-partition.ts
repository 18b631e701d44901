// `partition: auto`: offers a job to every partition that the user may use and that can serve it.
// What Slurm shows of a partition rules some out. Groups, denied accounts and submit filters show only in a trial.
import { hasCode, type SortieError } from '../../core/errors.js';
import { withFigures } from '../../plan/fit.js';
import type { Request } from '../../slurm/demand.js';
import { type Facts, partitionsFor } from '../../slurm/facts.js';
import { obstacleIn, usablePartitions } from '../../slurm/impossible.js';
import { type JobOnCluster, partitionsPhrase, refused } from '../../slurm/obstacles.js';
import { explainRefusal } from '../../slurm/refusal.js';
import type { JobSpec, ResourceSpec } from '../../spec/resolved.js';
import { formatDuration } from '../../spec/units.js';
import { earliestOf, type Trial } from './trials.js';

/** Such an answer says nothing about the partition, and the submission knows how to wait. */
const PASSING_REFUSAL = /(Max|Grp)Submit|MaxJobCount|Unable to contact|timed out|try again|^\s*$/;

interface Context<T> {
  job: JobSpec;
  facts: Facts;
  cluster: string;
  tryEach(requests: T[]): Promise<Trial[]>;
  note(text: string): void;
}

/** Also turns `share` into numbers, and takes the GPU alternative that can start first. */
export async function withAutoPartition<T extends ResourceSpec>(resources: T, context: Context<T>): Promise<T> {
  const choices: T[] = [];
  let firstRefusal: SortieError | undefined;
  for (const gpus of resources.gpus?.map((gpu) => [gpu]) ?? [undefined]) {
    try {
      choices.push(await offerToPartitions({ ...resources, gpus, partition: undefined }, context));
    } catch (error) {
      if (!hasCode(error, 'refused')) throw error;
      firstRefusal ??= error;
    }
  }
  const choice = choices[earliestOf(choices.map(({ offers = [] }) => offers[earliestOf(offers)] ?? {}))];
  if (!choice) throw firstRefusal;
  if (context.job.timeSeconds === undefined) noteTimeLimits(choice, context);
  return choice;
}

/** Otherwise a long job could die in a partition for short ones, which the user never chose. */
function noteTimeLimits<T>({ partition }: ResourceSpec, { facts, note }: Context<T>): void {
  const limits = partitionsFor(facts, partition).map(({ name, defaultTimeSeconds, maxTimeSeconds }) => ({
    name,
    seconds: defaultTimeSeconds ?? maxTimeSeconds ?? Infinity,
  }));
  if (new Set(limits.map(({ seconds }) => seconds)).size < 2) return;
  const each = limits.map(({ name, seconds }) => `${name} ${formatDuration(seconds)}`).join(', ');
  note(`The job states no time, so its limit depends on where it starts: ${each}. Give --time to rule out short ones.`);
}

async function offerToPartitions<T extends ResourceSpec>(resources: T, context: Context<T>): Promise<T> {
  const { job, facts, cluster, tryEach } = context;
  const { timeSeconds, account, qos } = job;
  const request: Request = { ...resources, timeSeconds, account, qos };
  const names = findCandidates({ cluster, facts, request }, job.retry?.on.includes('preempted') ?? false);
  const sized = withFigures({ ...resources, partition: names.join() }, facts);

  const trials = await tryEach(names.map((partition) => ({ ...sized, partition })));
  const offers = names.flatMap((name, at) => {
    const { startTime, partition = name, text } = trials[at] as Trial;
    // A site may send the job on to a partition that was ruled out.
    const isAccepted = startTime ? names.includes(partition) : PASSING_REFUSAL.test(text);
    return isAccepted ? [{ partition: name, startTime }] : [];
  });
  if (offers.length === 0) throw explainNoOffer({ cluster, facts, request }, names, trials);

  const toAll = { ...sized, partition: offers.map(({ partition }) => partition).join(), offers };
  const [together] = offers.length > 1 ? await tryEach([toAll]) : [];
  if (!together || together.startTime || PASSING_REFUSAL.test(together.text)) return toAll;
  // Some sites take no list of partitions.
  const first = offers[earliestOf(offers)] as (typeof offers)[number];
  return { ...sized, partition: first.partition, offers: [first] };
}

/** The default partition comes first, since Slurm takes some of a job's defaults from the first in its list. */
function findCandidates(job: JobOnCluster, survivesPreemption: boolean): string[] {
  const { facts, request, cluster } = job;
  const usable = usablePartitions(job).filter(({ minNodes }) => minNodes <= (request.nodes ?? 1));
  const suitable = usable.filter((partition) => !obstacleIn(job, [partition]));
  const safe = suitable.filter(({ name }) => survivesPreemption || !facts.preemptible?.includes(name));
  if (safe.length > 0) return safe.toSorted((a, b) => Number(b.default) - Number(a.default)).map(({ name }) => name);
  if (suitable.length > 0) {
    throw refused(
      `On ${cluster} the job fits only in ${partitionsPhrase(suitable)}, where it could be preempted.`,
      `Add retry.on: [preempted], or name it with --partition ${suitable[0]?.name}.`,
    );
  }
  throw (
    obstacleIn(job, usable) ??
    refused(`No partition on ${cluster} is open to this job.`, '`sortie partitions` shows their states and limits.')
  );
}

function explainNoOffer(job: JobOnCluster, [name]: string[], [trial]: Trial[]): SortieError {
  if (!trial?.startTime) {
    return explainRefusal({ ...job, request: { ...job.request, partition: name }, text: trial?.text ?? '' });
  }
  return refused(
    `${job.cluster} sends the job to partition ${trial.partition}, which \`partition: auto\` leaves out.`,
    `Name it with --partition ${trial.partition}.`,
  );
}

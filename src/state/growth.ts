// What `retry.grow` has done for a unit, from the events of remote/job/growth.sh.
import { MEGABYTE } from '../slurm/node-info.js';
import { formatBytes, formatDuration } from '../spec/units.js';
import { type Attempt, type Growth, readAttempts } from './attempts.js';
import { NO_LIMIT_SECONDS, requestOfUnit } from './requests.js';
import type { AttemptStatus } from './types.js';
import type { RunView, Unit } from './view.js';

type Resource = 'memory' | 'time';
const RESOURCES: Resource[] = ['memory', 'time'];
const GROWS_AFTER: Record<string, Resource | undefined> = { out_of_memory: 'memory', timeout: 'time' };
const AT_CAP = 'the most that its partition and QOS allow';

/** What one of a unit's attempts had. */
export function limitsOfAttempt(
  view: RunView,
  unit: Unit,
  attempt: Attempt,
  all: readonly Attempt[],
): Pick<AttemptStatus, 'memoryBytes' | 'timeLimitSeconds' | 'capped'> {
  const isOfLatestSubmission = attempt.start?.submissionNumber === unit.submissionNumber;
  const seconds =
    attempt.timeLimitSeconds ?? (isOfLatestSubmission ? requestOfUnit(view, unit).timeSeconds : undefined);
  const capped = RESOURCES.filter((resource) => capOf(resource, attempt, all));
  return {
    memoryBytes: (attempt.start?.memoryMb ?? 0) * MEGABYTE || undefined,
    timeLimitSeconds: seconds && seconds < NO_LIMIT_SECONDS ? seconds : undefined,
    capped: capped.length > 0 ? capped : undefined,
  };
}

/** The growth that brought the resource to its cap, if this attempt had that much. */
function capOf(resource: Resource, attempt: Attempt, all: readonly Attempt[]): Growth | undefined {
  const { start, number } = attempt;
  const last = all.findLast(
    (each) =>
      each.start?.submissionNumber === start?.submissionNumber &&
      each.growth?.resource === resource &&
      (each.number < number || (each.number === number && each.growth.amount === each.growth.had)),
  );
  const { growth, growthRefusal } = last ?? {};
  return growth?.isCapped && !growthRefusal && !hasLessThan(growth, attempt) ? growth : undefined;
}

function hasLessThan({ resource, amount }: Growth, { start, timeLimitSeconds }: Attempt): boolean {
  const had = resource === 'memory' ? start?.memoryMb : (timeLimitSeconds ?? 0) / 60;
  // Memory that is counted for each CPU is rounded down.
  return Boolean(had) && Number(had) < amount * 0.98;
}

const amountPhrase = ({ resource, amount }: Growth): string =>
  resource === 'memory'
    ? `${formatBytes(amount * MEGABYTE)} of memory`
    : `a time limit of ${formatDuration(amount * 60)}`;

/** For a unit that waits for its next attempt, or has ended for lack of what was to grow. */
export function describeGrowth(view: RunView, unit: Unit): string | undefined {
  const { record, state, attempt } = unit;
  if (!record || attempt < 2) return undefined;
  if (state === 'pending') {
    if (record.growthRefusal) return refusalPhrase(record.growthRefusal);
    const { growth } = record;
    return growth && `Attempt ${attempt} gets ${amountPhrase(growth)}${growth.isCapped ? `, ${AT_CAP}` : ''}.`;
  }
  const resource = GROWS_AFTER[state];
  if (!resource) return undefined;
  const all = readAttempts(view.evidence.events.get(unit.task) ?? []).filter(
    ({ start }) => start?.submissionNumber === unit.submissionNumber,
  );
  const cap = capOf(resource, record, all);
  if (cap) return `It had ${amountPhrase(cap)}, ${AT_CAP}.`;
  const last = all.findLast(({ growth, growthRefusal }) => (growth ?? growthRefusal)?.resource === resource);
  if (last?.growthRefusal) return refusalPhrase(last.growthRefusal);
  if (!last?.growth || last.number === record.number) return undefined;
  if (hasLessThan(last.growth, record)) return `It was to have ${amountPhrase(last.growth)}, but Slurm gave it less.`;
  return `It had grown to ${amountPhrase(last.growth)}.`;
}

const refusalPhrase = ({ resource, text }: NonNullable<Attempt['growthRefusal']>): string =>
  `Slurm did not let its ${resource} grow: ${text.trim().replace(/\.$/, '')}.`;

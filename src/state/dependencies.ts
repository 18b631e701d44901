// Whether one run's end lets another start, and the words for when it does not.
import type { Dependency } from '../plan/records.js';
import { dependencyRules, isMet } from '../protocol/dependencies.js';
import type { Condition } from '../spec/types.js';
import { CANCELLED_EXIT_CODE, type Ending, ending, UNMET_DEPENDENCY } from './endings.js';
import type { RunState } from './types.js';

/** A dependency names an external job as `#` and its Slurm id. */
export const externalDependencyId = (slurmId: string): string => `#${slurmId}`;

/** The run id or Slurm id that a dependency names. */
export const neededId = ({ id }: Dependency): string => id.replace('#', '');

export const isPerTask = (on: Condition): boolean => 'perTask' in dependencyRules[on];

/** False for a condition that any ending meets. */
export const canBeUnmet = (on: Condition): boolean => 'unmetBy' in dependencyRules[on];

export const isMetBy = (on: Condition, state: RunState): boolean => isMet(on, state === 'completed');

const PAST_TENSE: Partial<Record<RunState, string>> = {
  completed: 'succeeded',
  failed: 'failed',
  cancelled: 'was cancelled',
  timeout: 'reached its time limit',
  out_of_memory: 'ran out of memory',
  node_failed: 'lost a node',
  preempted: 'was preempted',
};

/** The end of a sentence whose subject is a run that has ended. */
export const howItEnded = (state: RunState): string => PAST_TENSE[state] ?? 'ended in an unknown way';

/** A dependency that may be the reason why a run was cancelled. */
export interface SuspectDependency {
  dependency: Dependency;
  /** What to call the needed run in place of its id, such as its name within a pipeline. */
  name?: string;
  /** For a per-task dependency: the task that was needed. */
  task?: number;
  /** How the needed run or task ended, if it is known to have ended in a way that does not meet the dependency. */
  endedAs?: RunState;
}

/** Says which run was needed, for what, and how it ended, as far as the evidence goes. */
export function unmetEnding(suspects: readonly SuspectDependency[]): Ending {
  const cancelled = (why: string) => ending('cancelled', CANCELLED_EXIT_CODE, `Cancelled: it needed ${why}.`);
  const proven = suspects.find(({ endedAs }) => endedAs) ?? (suspects.length === 1 ? suspects[0] : undefined);
  if (proven) {
    const subject = proven.task === undefined ? nameOf(proven) : 'that task';
    return cancelled(
      `${whatWasNeeded(proven)}, and ${subject} ${proven.endedAs ? howItEnded(proven.endedAs) : 'did not'}`,
    );
  }
  if (suspects.length === 0) return UNMET_DEPENDENCY;
  return cancelled(`${suspects.map(whatWasNeeded).join(' and ')}, and one of them did not`);
}

function whatWasNeeded(suspect: SuspectDependency): string {
  const subject = suspect.task === undefined ? nameOf(suspect) : `task ${suspect.task} of ${nameOf(suspect)}`;
  return `${subject} to ${isMetBy(suspect.dependency.on, 'completed') ? 'succeed' : 'fail'}`;
}

function nameOf({ dependency, name }: SuspectDependency): string {
  const isExternal = neededId(dependency) !== dependency.id;
  return isExternal ? `job ${neededId(dependency)}` : `\`${name ?? dependency.id}\``;
}

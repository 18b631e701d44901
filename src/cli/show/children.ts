// The jobs that a run has submitted with sbatch.
import { countStates } from '../../state/status.js';
import type { ChildJob, RunStatus } from '../../state/types.js';
import { stateWord, tally } from './states.js';
import { count } from './words.js';

const MAX_FAILED_CHILDREN = 20;

/** Such as `3 jobs: 2 completed, 1 running`. */
export const describeChildren = ({ childJobs }: RunStatus): string | undefined =>
  childJobs && `${count(childJobs.length, 'job')}: ${tally(countStates(childJobs)).text}`;

export function failedChildLines({ childJobs = [] }: RunStatus): string[] {
  const failed = childJobs.filter(({ done, state }) => done && state !== 'completed' && state !== 'cancelled');
  const lines = failed.slice(0, MAX_FAILED_CHILDREN).map((child) => `${child.slurmId}  ${describeEnding(child)}`);
  return failed.length > lines.length ? [...lines, `and ${failed.length - lines.length} more`] : lines;
}

function describeEnding({ state, exitCode }: ChildJob): string {
  if (state === 'unknown') return 'unknown: Slurm has forgotten how it ended';
  return state === 'failed' && exitCode ? `exit code ${exitCode}` : stateWord(state);
}

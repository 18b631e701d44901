// A new submission may come while earlier ones are live. It takes over some of their units, and leaves them the rest.
import type { RunInput } from '../../plan/plan-run.js';
import { operations } from '../../protocol/operations.js';
import { baseId, compressRanges } from '../../slurm/job-rows.js';
import { WHOLE_RUN } from '../../state/evidence.js';
import { dueFreshStart } from '../../state/submissions.js';
import type { Unit } from '../../state/view.js';
import type { Agent } from '../../transport/agent.js';
import { cancelTargetOf } from '../cancel.js';
import type { Rerun } from './reruns.js';

/** With more, the new jobs wait for whole arrays, which keeps Slurm's list of dependencies short. */
const MOST_SINGLE_TASKS = 200;

function unitsOf({ view, tasks }: Rerun): { taken: Unit[]; left: Unit[] } {
  const chosen = new Set(tasks ?? [WHOLE_RUN]);
  return {
    taken: view.units.filter(({ task }) => chosen.has(task)),
    left: view.units.filter(({ task }) => !chosen.has(task)),
  };
}

/** How the new submission stands to the earlier ones. With `hasNewInputs`, its units start in new working copies. */
export function successionOf(rerun: Rerun, hasNewInputs: boolean): Pick<RunInput, 'beside' | 'follows' | 'fresh'> {
  const { taken, left } = unitsOf(rerun);
  const beside = new Set(left.filter(({ done }) => !done).map(({ submissionNumber }) => submissionNumber));
  // A packed task has only its worker's job to wait for. One that has not started may go to any worker.
  const slurmIdOf = ({ slurmId, isPacked, record, state, submissionNumber }: Unit) => {
    if (!isPacked) return slurmId;
    return state === 'running'
      ? record?.start?.slurmId
      : rerun.view.evidence.queued.get(`${submissionNumber}.0`)?.jobId;
  };
  const stopping = taken.filter((unit) => !unit.done && slurmIdOf(unit));
  const jobOf = (unit: Unit) => {
    const slurmId = slurmIdOf(unit) ?? '';
    return `${unit.submissionNumber}/${stopping.length > MOST_SINGLE_TASKS ? baseId(slurmId) : slurmId}`;
  };
  const fresh = hasNewInputs ? taken : dueFreshStart(rerun.view, taken);
  return {
    beside: beside.size > 0 ? [...beside].sort((a, b) => a - b) : undefined,
    follows: [...new Set(stopping.map(jobOf))],
    fresh: fresh.length === 0 ? undefined : rerun.tasks ? compressRanges(fresh.map(({ task }) => task)) : 'all',
  };
}

/** Cancels the live units that these reruns have taken over. Their new jobs wait for that. */
export async function cancelReplaced(agent: Agent, reruns: readonly Rerun[]): Promise<void> {
  // A pipeline's later jobs go first, or the end of an earlier one could start them.
  const targets = reruns.toReversed().flatMap((rerun) =>
    unitsOf(rerun)
      .taken.filter(({ done }) => !done)
      .map((unit) => cancelTargetOf(rerun.view.evidence.id, unit)),
  );
  if (targets.length > 0) await agent.call(operations.cancel, { targets });
}

import { attempt } from '../core/batch.js';
import { encodeJournalEntry } from '../protocol/events.js';
import type { ArgumentsOf } from '../protocol/operation.js';
import { operations } from '../protocol/operations.js';
import { baseId, compressRanges } from '../slurm/job-rows.js';
import { taskNumber } from '../state/evidence.js';
import { openSubmissions } from '../state/submissions.js';
import type { RunStatus } from '../state/types.js';
import { type RunView, slurmUnitsOf, type Unit } from '../state/view.js';
import type { Agent } from '../transport/agent.js';
import { cancelChildren, cancelLateChildren, childIdsOf, noteLiveChildren } from './children.js';
import { isSlurmId, type RunReader } from './reader.js';
import { findRuns, type RunOrTask, requireTask } from './refs.js';
import type { Watcher } from './watcher.js';

/** Most jobs stop at once, and then the answer can say so. One that cleans up for longer is not waited for. */
const STOPPING_MS = 3000;

type CancelTarget = ArgumentsOf<typeof operations.cancel>['targets'][number];

export interface CancelRequest extends RunOrTask {
  children?: boolean;
}

/** Cancels them all with one scancel. Gives a status or an error for each. */
export async function cancelRuns(
  services: { agent: Agent; reader: RunReader; watcher: Watcher; note(text: string): void },
  runs: readonly CancelRequest[],
): Promise<(RunStatus | Error)[]> {
  const { agent, reader, watcher } = services;
  const ids = [...new Set(runs.map(({ id }) => id))];
  await findRuns(reader, ids, 'full');
  const targetsByRun = runs.map((run) => attempt(() => targetsOf(reader, run)));
  const targets = targetsByRun.flatMap((each) => (each instanceof Error ? [] : each));
  const valid = runs.filter((_, at) => !(targetsByRun[at] instanceof Error));
  const parents = valid.filter(({ children }) => children);
  const knownChildren = new Set(childIdsOf(reader, parents));
  // The run goes first, or it would see its children fail and act on that.
  if (targets.length > 0) await agent.call(operations.cancel, { targets });
  await cancelChildren(services, parents);
  if (targets.length + parents.length > 0) await findRuns(reader, ids, 'full');

  const timeout = AbortSignal.timeout(STOPPING_MS);
  const stopping = valid.filter(({ id, task }) => task === undefined && !reader.status(id).done);
  await Promise.all(stopping.map(({ id }) => watcher.untilDone(id, timeout)));
  await cancelLateChildren(services, parents, knownChildren);
  for (const id of ids) {
    await noteLiveChildren(
      services,
      valid.filter((run) => run.id === id && !run.children),
    );
  }
  // Many tasks of one sweep share its status.
  const statuses = new Map([...new Set(valid.map(({ id }) => id))].map((id) => [id, reader.status(id)]));
  return runs.map(({ id }, at) => {
    const found = targetsByRun[at];
    return found instanceof Error ? found : (statuses.get(id) as RunStatus);
  });
}

/** None for what has ended already. */
function targetsOf(reader: RunReader, { id, task }: RunOrTask): CancelTarget[] {
  if (isSlurmId(id)) {
    const slurmId = task === undefined ? id : `${id}_${task}`;
    return reader.status(id).done ? [] : [{ task: 'all', slurmIds: [slurmId] }];
  }
  const view = reader.view(id);
  if (task !== undefined) {
    const unit = requireTask(view, task);
    return unit.done ? [] : [cancelTargetOf(id, unit)];
  }
  // A pipeline's later jobs go first, or they would be seen to end because an earlier one had.
  return [view, ...view.parts.map(([, part]) => part).reverse()]
    .filter(({ done, damage }) => !done || damage)
    .flatMap((each) => openSubmissions(each).reverse())
    .map(wholeTarget);
}

export function cancelTargetOf(run: string, { task, submissionNumber, slurmId }: Unit): CancelTarget {
  return { run, submission: submissionNumber, task: taskNumber(task) ?? 'all', slurmIds: slurmId ? [slurmId] : [] };
}

function wholeTarget(view: RunView): CancelTarget {
  const { evidence, submissionNumber: submission, damage } = view;
  const run = evidence.id;
  if (damage) return { run, task: 'all', slurmIds: damage.rows.map((row) => baseId(row.id)) };
  const own = slurmUnitsOf(view).filter((unit) => unit.submissionNumber === submission);
  // The agent finds the same ids in the claims, unless a purge has taken those.
  const slurmIds = [...new Set(own.flatMap(({ done, slurmId }) => (slurmId && !done ? baseId(slurmId) : [])))];
  // A task that was killed looks like one that this cancel has stopped, and must keep the state that it has.
  const spared = view.submission.packing
    ? []
    : own.filter(({ done, state }) => done && state !== 'completed').map(({ task }) => task);
  const lines =
    spared.length > 0 ? encodeJournalEntry({ type: 'spared', submission, tasks: compressRanges(spared) }) : '';
  return { run, submission, task: 'all', slurmIds, lines };
}

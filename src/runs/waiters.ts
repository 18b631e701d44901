// The runs that wait in Slurm's queue for a sweep. What they wait for changes when it grows, or when a task is pruned.
import { operations } from '../protocol/operations.js';
import { isPerTask } from '../state/dependencies.js';
import { openSubmissions } from '../state/submissions.js';
import type { RunView } from '../state/view.js';
import type { Agent } from '../transport/agent.js';
import type { RunReader } from './reader.js';

/** All of the user's runs on the cluster that have not ended. */
export async function listLiveRuns(reader: RunReader): Promise<RunView[]> {
  const { runs } = await reader.list({ selection: 'live' });
  return [...runs.keys()].flatMap((id) => reader.knowledge.stateOf(id) ?? []).filter(({ done }) => !done);
}

/** Has Slurm's dependencies set anew for those of the candidates that wait for all of one of these sweeps. */
export async function renewDependencies(
  agent: Agent,
  candidates: readonly RunView[],
  sweepIds: readonly string[],
): Promise<void> {
  const waiters = candidates
    .flatMap(openSubmissions)
    .filter(({ submission }) => submission.needs.some(({ id, on }) => sweepIds.includes(id) && !isPerTask(on)))
    .map(({ evidence, submissionNumber }) => ({ run: evidence.id, submission: submissionNumber }));
  if (waiters.length > 0) await agent.call(operations.renewDependencies, { waiters });
}

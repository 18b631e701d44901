// Pruning gives a task up: it does not fail its sweep, and nothing waits for it any more.
import { SortieError } from '../core/errors.js';
import { partnerOf } from '../plan/pairs.js';
import { encodeJournalEntry } from '../protocol/events.js';
import { operations } from '../protocol/operations.js';
import { compressRanges } from '../slurm/job-rows.js';
import { isPerTask } from '../state/dependencies.js';
import type { RunView, Unit } from '../state/view.js';
import type { Agent } from '../transport/agent.js';
import type { RunReader } from './reader.js';
import { type RunOrTask, requireTasks } from './refs.js';
import { listLiveRuns, renewDependencies } from './waiters.js';

interface PruneServices {
  agent: Agent;
  reader: RunReader;
  note(text: string): void;
}

/** Marks the tasks as pruned, and those that are paired with them. Resolves to all that must now be cancelled. */
export async function markPruned(
  { agent, reader, note }: PruneServices,
  id: string,
  tasks: readonly number[] | undefined,
): Promise<RunOrTask[]> {
  if (!tasks) {
    throw new SortieError('usage', 'Only tasks of a sweep can be pruned.', { hint: 'Name them, as in --task 3.' });
  }
  const pipeline = reader.pipelineOf(reader.view(id).evidence.id);
  await reader.inspect([pipeline ?? id], 'full');
  requireTasks(reader.view(id), tasks);
  const live = await listLiveRuns(reader);
  const siblings = pipeline ? reader.view(pipeline).parts.map(([, part]) => part) : [];
  const candidates = [...new Map([...siblings, ...live].map((view) => [view.evidence.id, view])).values()];

  const pruned = withPairedTasks(id, requireTasks(reader.view(id), tasks), candidates);
  const runs = [...pruned].map(([run, units]) => ({ run, lines: prunedLines(units) }));
  if (runs.length === 0) return [];
  await agent.call(operations.prune, { runs });
  // Before the cancel, at which Slurm would drop every job that needs the whole sweep to succeed.
  await renewDependencies(agent, live, [...pruned.keys()]);
  const others = [...pruned.keys()].filter((run) => run !== id);
  if (others.length > 0) note(`The paired tasks of ${others.join(' and ')} are pruned too.`);
  // Later runs go first, or their tasks would be seen to end because their partners had.
  return [...pruned].reverse().flatMap(([run, units]) => units.map(({ task }) => ({ id: run, task })));
}

/** By run. A task that has completed stays as it is. */
function withPairedTasks(id: string, chosen: readonly Unit[], candidates: readonly RunView[]): Map<string, Unit[]> {
  const pruned = new Map<string, Set<Unit>>();
  const add = (run: string, units: readonly Unit[]) => {
    const added = units.filter((unit) => unit.state !== 'completed' && !pruned.get(run)?.has(unit));
    if (added.length === 0) return;
    pruned.set(run, new Set([...(pruned.get(run) ?? []), ...added]));
    const tasks = new Set(added.map(({ task }) => task));
    for (const { evidence, units: theirs } of candidates) {
      const needsOneOfThem = ({ task, submissionNumber }: Unit) =>
        evidence.submissions
          .get(submissionNumber)
          ?.needs.some((need) => need.id === run && isPerTask(need.on) && tasks.has(partnerOf(need.pairs, task)));
      add(evidence.id, theirs.filter(needsOneOfThem));
    }
  };
  add(id, chosen);
  return new Map([...pruned].map(([run, units]) => [run, [...units].sort((a, b) => a.task - b.task)]));
}

function prunedLines(units: readonly Unit[]): string {
  const submissions = new Set(units.map(({ submissionNumber }) => submissionNumber));
  const lineOf = (submission: number) => {
    const tasks = units.filter((unit) => unit.submissionNumber === submission).map(({ task }) => task);
    return encodeJournalEntry({ type: 'pruned', submission, tasks: compressRanges(tasks) });
  };
  return [...submissions].map(lineOf).join('');
}

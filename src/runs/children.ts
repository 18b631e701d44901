// Waiting for and cancelling the jobs that a run has submitted with sbatch.
import { hasCode } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import { withParts } from '../state/run-state.js';
import { childrenIn } from '../state/view.js';
import type { Agent } from '../transport/agent.js';
import type { RunReader } from './reader.js';
import type { RunOrTask } from './refs.js';
import type { Subscription, Watcher } from './watcher.js';

const MOST_NAMED = 5;

interface ChildServices {
  agent: Agent;
  reader: RunReader;
  watcher: Watcher;
  note(text: string): void;
}

function hasLiveChildren({ knowledge }: RunReader, { id, task }: RunOrTask): boolean {
  const view = knowledge.stateOf(id);
  return view !== undefined && childrenIn(view, task).some(({ done }) => !done);
}

/** A pipeline's children are those of its jobs. An external job has none. */
function parentsAmong({ knowledge }: RunReader, runs: readonly RunOrTask[]) {
  return runs.flatMap(({ id, task }) => {
    const view = knowledge.stateOf(id);
    return (view ? withParts(view) : []).map(({ evidence }) => ({ run: evidence.id, task: task ?? ('all' as const) }));
  });
}

/** `the job that train-x1y2z3 submitted (12)`, from the agent's lines of `RUN/SLURM_ID`. */
function describeChildren(id: string, lines: readonly string[]): string {
  const ids = lines.map((line) => Number(line.split('/')[1])).sort((a, b) => a - b);
  const named = ids.slice(0, MOST_NAMED).join(', ') + (ids.length > MOST_NAMED ? ', ...' : '');
  return `${ids.length} ${ids.length === 1 ? 'job' : 'jobs'} that ${id} submitted (${named})`;
}

export async function waitForChildren(
  { reader, watcher }: ChildServices,
  run: RunOrTask,
  signal: AbortSignal,
): Promise<void> {
  // An external job has no record of children.
  if (!reader.knowledge.stateOf(run.id)) return;
  let subscription: Subscription | undefined;
  try {
    do {
      while (hasLiveChildren(reader, run)) {
        subscription ??= watcher.subscribe(run.id);
        await subscription.next(signal);
      }
      // The last child may have submitted another just before its end.
      await reader.inspect([run.id], 'full', signal);
    } while (hasLiveChildren(reader, run));
  } finally {
    subscription?.close();
  }
}

/** Says so if children of these parts of one run are live. The shared listing is too old for that, so Slurm is asked. */
export async function noteLiveChildren(
  { agent, reader, note }: ChildServices,
  runs: readonly RunOrTask[],
  signal?: AbortSignal,
): Promise<void> {
  const suspects = runs.filter((run) => hasLiveChildren(reader, run));
  if (!suspects[0]) return;
  const { id } = suspects[0];
  const advice = `See \`sortie wait ${id} --children\` and \`sortie cancel ${id} --children\`.`;
  try {
    const live = await agent.call(operations.liveChildren, { parents: parentsAmong(reader, suspects) }, { signal });
    if (live.length === 0) return;
    note(`${describeChildren(id, live)} ${live.length === 1 ? 'is' : 'are'} still live. ${advice}`);
  } catch (error) {
    if (!hasCode(error, 'slurm_unavailable')) throw error;
    note(`Jobs that ${id} submitted may still be live. ${advice}`);
  }
}

/** Cancels the children of all these runs with one scancel, and keeps the runs from having more. */
export async function cancelChildren(
  { agent, reader, note }: ChildServices,
  runs: readonly RunOrTask[],
): Promise<void> {
  const parents = parentsAmong(reader, runs);
  if (parents.length === 0) return;
  const cancelled = await agent.call(operations.cancelChildren, { parents });
  for (const id of new Set(runs.map((run) => run.id))) {
    const prefixes = parentsAmong(reader, [{ id }]).map(({ run }) => `${run}/`);
    const own = cancelled.filter((line) => prefixes.some((prefix) => line.startsWith(prefix)));
    if (own.length > 0) note(`Cancelled ${describeChildren(id, own)}.`);
  }
}

/** For after the runs have stopped: an sbatch that was under way during the cancel has recorded its job since. */
export async function cancelLateChildren(
  services: ChildServices,
  runs: readonly RunOrTask[],
  known: ReadonlySet<string>,
): Promise<void> {
  const { reader } = services;
  const late = runs.filter((run) => childIdsOf(reader, [run]).some((slurmId) => !known.has(slurmId)));
  if (late.length === 0) return;
  await cancelChildren(services, late);
  await reader.inspect([...new Set(late.map(({ id }) => id))], 'full');
}

export function childIdsOf({ knowledge }: RunReader, runs: readonly RunOrTask[]): string[] {
  return runs.flatMap(({ id, task }) => {
    const view = knowledge.stateOf(id);
    return view ? childrenIn(view, task).map(({ record }) => record.slurmId) : [];
  });
}

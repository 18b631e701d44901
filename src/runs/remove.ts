import { SortieError } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import { runFileNames } from '../protocol/store.js';
import { parseDuration } from '../spec/units.js';
import type { CallOptions } from '../state/options.js';
import { type RunView, withParts } from '../state/run-state.js';
import type { RunStatus } from '../state/types.js';
import type { Agent } from '../transport/agent.js';
import type { RunReader } from './reader.js';
import { findRuns } from './refs.js';
import type { Repairer } from './repair.js';

interface RemoveServices {
  agent: Agent;
  reader: RunReader;
  repairer: Repairer;
  note(text: string): void;
}

export async function removeRuns(
  services: RemoveServices,
  runs: readonly string[] | { olderThan: string },
  { dryRun, signal }: CallOptions & { dryRun?: boolean } = {},
): Promise<RunStatus[]> {
  const { agent, reader, repairer } = services;
  const views =
    typeof runs === 'object' && 'olderThan' in runs
      ? await findOldRuns(services, parseDuration(runs.olderThan), signal)
      : await findNamedRuns(reader, [runs].flat());
  if (views.length === 0) return [];
  const statuses = views.map(({ evidence }) => reader.status(evidence.id));
  const ids = [...new Set(views.flatMap(idsWithParts))];
  // Runs that have ended unseen must first leave the live list, and so must those that link to these.
  await repairer.finalize(await listViews(reader, 'live', signal), signal);
  await agent.call(operations.remove, { mode: dryRun ? 'check' : 'delete', runs: ids }, { signal });
  return statuses;
}

async function findNamedRuns(reader: RunReader, refs: readonly string[]): Promise<RunView[]> {
  const views = (await findRuns(reader, refs, 'brief')).map((found) => {
    if (found instanceof Error) throw found;
    const { id, task } = found;
    const view = reader.view(id);
    const pipeline = view.evidence.header?.pipeline;
    if (task !== undefined) {
      throw new SortieError('usage', `One task of ${id} cannot be removed alone.`, {
        hint: `Remove the whole sweep: sortie rm ${id}`,
      });
    }
    if (!view.done) {
      throw new SortieError('conflict', `${id} has not ended.`, { hint: `Cancel it first: sortie cancel ${id}` });
    }
    if (pipeline && !refs.includes(pipeline)) {
      throw new SortieError('conflict', `${id} is part of the pipeline ${pipeline}.`, {
        hint: `Remove the whole pipeline: sortie rm ${pipeline}`,
      });
    }
    return view;
  });
  return [...new Set(views)];
}

/** Those that a live run links to are left out, with a note. */
async function findOldRuns(
  { agent, reader, note }: RemoveServices,
  seconds: number,
  signal?: AbortSignal,
): Promise<RunView[]> {
  const views = await listViews(reader, 'all', signal);
  const patterns = views.filter(({ done }) => !done).map(({ evidence }) => `${evidence.id}/${runFileNames.linkedRuns}`);
  const lines = patterns.length > 0 ? await agent.call(operations.lines, { run: '.', patterns }, { signal }) : [];
  const linked = new Set(lines.map((line) => line.slice(line.indexOf(':') + 1)));
  return views.filter((view) => {
    const { evidence, done, submission } = view;
    if (!done || evidence.header?.pipeline) return false;
    const { endedAt } = reader.status(evidence.id);
    const endTime = endedAt ? Date.parse(endedAt) / 1000 : submission.time;
    if (evidence.now - endTime < seconds) return false;
    const isLinked = idsWithParts(view).some((id) => linked.has(id));
    if (isLinked) note(`Keeping ${evidence.id}: a run that has not ended links to it.`);
    return !isLinked;
  });
}

async function listViews(reader: RunReader, selection: 'live' | 'all', signal?: AbortSignal): Promise<RunView[]> {
  const { runs } = await reader.list({ selection }, { signal });
  return [...runs.keys()].flatMap((id) => reader.knowledge.stateOf(id) ?? []);
}

const idsWithParts = (view: RunView): string[] => withParts(view).map(({ evidence }) => evidence.id);

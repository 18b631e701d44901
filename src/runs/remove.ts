import { SortieError } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import { parseDuration } from '../spec/units.js';
import type { CallOptions } from '../state/options.js';
import { withParts } from '../state/run-state.js';
import type { RunStatus } from '../state/types.js';
import type { RunView } from '../state/view.js';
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
  { agent, reader, repairer, note }: RemoveServices,
  runs: readonly string[] | { olderThan: string },
  { dryRun, signal }: CallOptions & { dryRun?: boolean } = {},
): Promise<RunStatus[]> {
  const olderThanSeconds = typeof runs === 'object' && 'olderThan' in runs ? parseDuration(runs.olderThan) : undefined;
  const found =
    olderThanSeconds === undefined
      ? await findNamedRuns(reader, [runs as readonly string[]].flat())
      : await findOldRuns(reader, olderThanSeconds, signal);
  // A pipeline's job that has lost its header does not know that it is one.
  const parts = new Set(found.flatMap((view) => view.parts.map(([, part]) => part.evidence.id)));
  const views = found.filter(({ evidence }) => !parts.has(evidence.id));
  if (views.length === 0) return [];
  const statuses = views.map(({ evidence }) => reader.status(evidence.id));
  // Runs that have ended unseen must first leave the live list, and so must those that link to these.
  await repairer.finalize(await listViews(reader, 'live', signal), signal);

  const doomed = views.flatMap((view) =>
    withParts(view).map(({ evidence, damage, submissionNumber }) => ({
      run: evidence.id,
      submission: damage ? 0 : submissionNumber,
      top: view.evidence.id,
    })),
  );
  const request = { mode: dryRun ? 'check' : 'delete', olderThanSeconds, runs: doomed } as const;
  const kept = new Set<string>();
  for (const line of await agent.call(operations.remove, request, { signal })) {
    const [id = '', reason] = line.split('\t');
    kept.add(id);
    if (reason) note(id ? `Keeping ${id}: ${reason}` : reason);
  }
  return statuses.filter(({ id }) => !kept.has(id));
}

async function findNamedRuns(reader: RunReader, refs: readonly string[]): Promise<RunView[]> {
  const named = (await findRuns(reader, refs, 'brief')).map((found) => {
    if (found instanceof Error) throw found;
    const { id, task } = found;
    const view = reader.view(id);
    if (task !== undefined) {
      throw new SortieError('usage', `One task of ${id} cannot be removed alone.`, {
        hint: `Remove the whole sweep: sortie rm ${id}`,
      });
    }
    if (!view.done) {
      throw new SortieError('conflict', `${id} has not ended.`, { hint: `Cancel it first: sortie cancel ${id}` });
    }
    return view;
  });
  await reader.inspectUnseen(named.flatMap(({ evidence }) => evidence.header?.pipeline ?? []));
  return [...new Set(named)].filter(({ evidence: { id } }) => {
    const pipeline = reader.pipelineOf(id);
    if (!pipeline || named.some(({ evidence }) => evidence.id === pipeline)) return !pipeline;
    throw new SortieError('conflict', `${id} is part of the pipeline ${pipeline}.`, {
      hint: `Remove the whole pipeline: sortie rm ${pipeline}`,
    });
  });
}

/** A node's clock may be wrong, so the times in a job's own records are left out. The agent goes by its files' times. */
async function findOldRuns(reader: RunReader, seconds: number, signal?: AbortSignal): Promise<RunView[]> {
  const isOld = ({ evidence, submission, units }: RunView) => {
    const ends = units.flatMap(({ record, endedAt }) => (record?.exit ? [] : (endedAt ?? [])));
    return seconds === 0 || [submission.time, ...ends].every((time) => evidence.now - time >= seconds);
  };
  const views = await listViews(reader, 'all', signal);
  return views.filter((view) => view.done && !reader.pipelineOf(view.evidence.id) && withParts(view).every(isOld));
}

async function listViews(reader: RunReader, selection: 'live' | 'all', signal?: AbortSignal): Promise<RunView[]> {
  const { runs } = await reader.list({ selection }, { signal });
  return [...runs.keys()].flatMap((id) => reader.knowledge.stateOf(id) ?? []);
}

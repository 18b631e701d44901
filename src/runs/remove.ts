// Deleting ended runs, or some of their files. The agent has the last word on what may go.
import { operations } from '../protocol/operations.js';
import { parseDuration } from '../spec/units.js';
import { withParts } from '../state/run-state.js';
import type { Freed, RunStatus } from '../state/types.js';
import type { RunView } from '../state/view.js';
import type { Agent } from '../transport/agent.js';
import { regexOfPatterns } from './disk/file-patterns.js';
import { freedByFiles, freedByRuns } from './disk/freed.js';
import type { RunReader } from './reader.js';
import { findMatchingRuns, findNamedRuns, listViews } from './removal-choice.js';
import type { Repairer } from './repair.js';
import type { RemoveOptions, RunFilter } from './types.js';

const DEFAULT_TIMEOUT = '1m';

interface RemoveServices {
  agent: Agent;
  reader: RunReader;
  repairer: Repairer;
  note(text: string): void;
}

/** A run that is to go, with its status from before. */
interface Doomed {
  view: RunView;
  status: RunStatus;
}

export async function removeRuns(
  services: RemoveServices,
  runs: readonly string[] | RunFilter,
  { dryRun, files, timeout = DEFAULT_TIMEOUT, onProgress, signal }: RemoveOptions = {},
): Promise<RunStatus[]> {
  const { agent, reader, repairer, note } = services;
  const regex = files === undefined ? undefined : regexOfPatterns(files);
  const counting = { seconds: parseDuration(timeout), onProgress, signal };
  const filter = typeof runs === 'object' && !Array.isArray(runs) ? (runs as RunFilter) : undefined;
  const purpose = { isForFiles: regex !== undefined, signal };
  const found = filter
    ? await findMatchingRuns(services, filter, purpose)
    : await findNamedRuns(reader, [runs as readonly string[]].flat(), purpose);
  // A pipeline's job that has lost its header does not know that it is one.
  const parts = new Set(found.flatMap((view) => view.parts.map(([, part]) => part.evidence.id)));
  const chosen = found
    .filter(({ evidence }) => !parts.has(evidence.id))
    .map((view) => ({ view, status: reader.status(view.evidence.id) }));
  if (chosen.length === 0) return [];
  // Runs that have ended unseen must first leave the live list, and so must those that link to these.
  await repairer.finalize(await listViews(reader, 'live', signal), signal);

  const olderThanSeconds = filter && parseDuration(filter.olderThan ?? '0s');
  const request = (doomed: readonly Doomed[]) => ({ olderThanSeconds, runs: doomed.flatMap(recordsOf) });
  const mode = dryRun || regex ? 'check' : 'delete';
  const reply = await agent.call(operations.remove, { mode, ...request(chosen) }, { signal });
  const allowed = withoutLeftOut(chosen, reply, note);
  if (mode === 'delete' || allowed.length === 0) return statusesOf(allowed);

  const views = allowed.map(({ view }) => view);
  if (!regex) return statusesOf(withFreed(allowed, await freedByRuns(services, views, counting)));
  const counted = withFreed(allowed, await freedByFiles(services, views, regex, counting));
  const matching = counted.filter(({ status: { freed } }) => freed?.files || freed?.partial);
  if (dryRun || matching.length === 0) return statusesOf(matching);
  const leftOut = await agent.call(operations.removeFiles, { regex, ...request(matching) }, { signal });
  return statusesOf(withoutLeftOut(matching, leftOut, note));
}

const statusesOf = (doomed: readonly Doomed[]): RunStatus[] => doomed.map(({ status }) => status);

const withFreed = (doomed: readonly Doomed[], sizes: readonly Freed[]): Doomed[] =>
  doomed.map(({ view, status }, at) => ({ view, status: { ...status, freed: sizes[at] } }));

const recordsOf = ({ view }: Doomed) =>
  withParts(view).map(({ evidence, damage, submissionNumber }) => ({
    run: evidence.id,
    submission: damage ? 0 : submissionNumber,
    top: view.evidence.id,
  }));

/** Tells the user why the agent has left runs out. */
function withoutLeftOut(doomed: readonly Doomed[], reply: readonly string[], note: RemoveServices['note']): Doomed[] {
  const leftOut = new Set<string>();
  for (const line of reply) {
    const [id = '', reason] = line.split('\t');
    leftOut.add(id);
    if (reason) note(id ? `Keeping ${id}: ${reason}` : reason);
  }
  return doomed.filter(({ status }) => !leftOut.has(status.id));
}

import { SortieError } from '../errors.js';
import { parseDuration } from '../spec/units.js';
import type { CallOptions } from './api.js';
import { makeMender } from './mend.js';
import { knownStatus, knownView, observe } from './observe.js';
import { findRuns } from './refs.js';
import type { Site } from './site.js';
import type { RunView } from './state/run-state.js';
import type { RunStatus } from './types.js';

export async function removeRuns(
  site: Site,
  runs: readonly string[] | { olderThan: string },
  { dryRun, signal }: CallOptions & { dryRun?: boolean } = {},
): Promise<RunStatus[]> {
  const views =
    typeof runs === 'object' && 'olderThan' in runs
      ? await oldRuns(site, parseDuration(runs.olderThan), signal)
      : await namedRuns(site, [runs].flat());
  const statuses = views.map(({ evidence }) => knownStatus(site, evidence.id));
  const ids = [
    ...new Set(views.flatMap(({ evidence, parts }) => [evidence.id, ...parts.map(([, part]) => part.evidence.id)])),
  ];
  if (ids.length === 0) return [];
  // Runs that have ended unseen, those that link to these included, must first leave the live list.
  const { runs: live } = await observe(site, 'op_list', ['live'], signal);
  const unsettled = [...live.keys()].flatMap((id) => site.knowledge.stateOf(id) ?? []);
  await site.service(makeMender).settleNow(unsettled, signal);
  await site.link.request('commit_remove', [dryRun ? 'check' : 'delete', ...ids], { signal });
  return statuses;
}

async function namedRuns(site: Site, refs: readonly string[]): Promise<RunView[]> {
  const views = (await findRuns(site, refs, 'brief')).map((found) => {
    if (found instanceof Error) throw found;
    const view = knownView(site, found.id);
    const { id, task } = found;
    if (task !== undefined)
      throw new SortieError('usage', `One task of ${id} cannot be removed alone.`, {
        hint: `Remove the whole: sortie rm ${id}`,
      });
    const pipeline = view.evidence.header?.pipeline;
    if (!view.done)
      throw new SortieError('conflict', `${id} has not ended.`, { hint: `Cancel it first: sortie cancel ${id}` });
    if (pipeline && !refs.includes(pipeline)) {
      throw new SortieError('conflict', `${id} is part of the pipeline ${pipeline}.`, {
        hint: `Remove the whole: sortie rm ${pipeline}`,
      });
    }
    return view;
  });
  return [...new Set(views)];
}

/** Those that a live run links to are spared, with a note. */
async function oldRuns(site: Site, seconds: number, signal?: AbortSignal): Promise<RunView[]> {
  const { runs } = await observe(site, 'op_list', ['all'], signal);
  const views = [...runs.keys()].flatMap((id) => site.knowledge.stateOf(id) ?? []);
  const users = views.filter(({ done }) => !done).map(({ evidence }) => `${evidence.id}/linked`);
  const lines = users.length > 0 ? await site.link.request('op_lines', ['.', ...users], { signal }) : '';
  const linked = new Set(lines.split('\n').map((line) => line.slice(line.indexOf(':') + 1)));
  return views.filter(({ evidence, done, parts, round }) => {
    const { endedAt } = knownStatus(site, evidence.id);
    if (
      !done ||
      evidence.header?.pipeline ||
      evidence.now - (endedAt ? Date.parse(endedAt) / 1000 : round.time) < seconds
    )
      return false;
    const isLinked = [evidence.id, ...parts.map(([, part]) => part.evidence.id)].some((id) => linked.has(id));
    if (isLinked) site.note(`Keeping ${evidence.id}: a run that has not ended links to it.`);
    return !isLinked;
  });
}

// From the words that name runs to the runs.
import type { Run } from '../client/api.js';
import type { RunState, RunStatus } from '../client/types.js';
import { SortieError } from '../errors.js';
import { type Found, findRun } from '../find-run.js';
import type { Context } from './command.js';
import { recentRuns } from './recent-runs.js';
import { usage } from './values.js';

export const LIVE: readonly RunState[] = ['pending', 'running', 'suspended'];

export async function find({ clusters, signal }: Context, ref: string | undefined): Promise<Found> {
  const lastSeen = (id: string) => recentRuns().find((run) => run.id === id)?.cluster;
  try {
    return await findRun(clusters, ref, { signal, lastSeen });
  } catch (error) {
    if (!(error instanceof SortieError) || error.code !== 'not_found') throw error;
    const elsewhere = recentRuns().find(({ name, cluster }) => name === ref && cluster !== clusters.preferred);
    if (!elsewhere) throw error;
    throw new SortieError('not_found', error.message, { hint: `Did you mean ${elsewhere.cluster}:${ref}?` });
  }
}

export async function findEach(context: Context, refs: readonly string[]): Promise<Run[]> {
  return distinct(await Promise.all(refs.map((ref) => find(context, ref))));
}

/** Each run once, in the order given. `12_3` and `12_4` are one run, but two of its tasks. */
export function distinct(found: readonly Found[]): Run[] {
  const keyOf = ({ cluster, run, ref }: Found) => `${cluster.name} ${run.id} ${/^\d+(_\d+)$/.exec(ref ?? '')?.[1]}`;
  return [...new Map(found.map((each) => [keyOf(each), each.run])).values()];
}

/** Whether the run was asked for by a name, which others may share. */
export const isByName = ({ ref, run }: Found): boolean => ref !== run.id && ref === run.snapshot.name;

/** The live runs that share the name. Several are refused, unless `all`. */
export async function liveNamesakes(context: Context, found: Found, all: boolean | undefined): Promise<RunStatus[]> {
  if (!isByName(found)) return [];
  const live = await found.cluster.list({ name: found.ref, state: LIVE, signal: context.signal });
  if (live.length <= 1 || all) return live;
  const ids = live.slice(0, 5).map(({ id }) => id);
  throw new SortieError(
    'ambiguous',
    `${live.length} live runs are named ${found.ref}: ${ids.join(', ')}${live.length > ids.length ? ', ...' : ''}.`,
    { hint: 'Name one by its id, or add --all.' },
  );
}

/** Oldest first. */
export async function listExperiment({ clusters, signal }: Context, experiment: string): Promise<RunStatus[]> {
  const runs = await clusters.list({ experiment, all: true, signal });
  if (runs.length) return runs.reverse();
  throw new SortieError('not_found', `No run belongs to the experiment ${JSON.stringify(experiment)}.`, {
    hint: '`sortie ls --all` lists runs with their experiments.',
  });
}

export async function handleOf({ clusters, signal }: Context, { cluster, id }: RunStatus): Promise<Run> {
  return (await clusters.open(cluster)).get(id, { signal });
}

export function needRefsOrExperiment(command: string, refs: readonly string[], experiment: string | undefined): void {
  if (refs.length > 0 !== (experiment !== undefined)) return;
  throw usage(
    refs.length ? 'Runs and --experiment do not go together.' : 'Which run?',
    `Write \`sortie ${command} REF\` or \`sortie ${command} --experiment E\`. \`sortie ls\` lists runs.`,
  );
}

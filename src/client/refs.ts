import { looksLikeRunId, slugOf } from '../plan/ids.js';
import { baseId, expandRanges } from '../slurm/job-rows.js';
import { attempt, batched } from './batch.js';
import { lookUp } from './lookup.js';
import { type Depth, inspect, isSlurmId, knownView, notFound, observe } from './observe.js';
import type { Site } from './site.js';
import type { RunView } from './state/run-state.js';

export interface Found {
  /** A run id, or the Slurm id of a job from elsewhere. */
  id: string;
  /** The reference was the Slurm id of one task of a sweep. */
  task?: number;
}

/** Finds what a reference means and reads its evidence, for all who ask at the same moment in one request. */
export const makeFinder = (site: Site) => batched((refs: (string | undefined)[]) => findRuns(site, refs, 'detail'));

export async function findRuns(
  site: Site,
  given: readonly (string | undefined)[],
  depth: Depth,
): Promise<(Found | Error)[]> {
  const own = `${site.spec.name}:`;
  const refs = given.map((ref) => (ref?.startsWith(own) ? ref.slice(own.length) : ref));
  const { refs: answers } = await observe(site, 'op_inspect', [depth, ...new Set(refs.flatMap(questionsFor))]);
  const runOf = (ref: string | undefined) => {
    const [id] = questionsFor(ref).flatMap((question) => answers.get(question) ?? []);
    return id && (ref === undefined || ref === id || isSlurmId(ref) || isNamed(site, id, ref)) ? id : undefined;
  };
  const strangers = refs.filter((ref): ref is string => ref !== undefined && isSlurmId(ref) && !runOf(ref));
  const owners = await findStrangers(site, strangers, depth);
  for (const ref of refs) {
    if (ref === undefined || isSlurmId(ref) || runOf(ref)) continue;
    const id = answers.get(`name:${slugOf(ref)}`)?.length ? await olderNamesake(site, ref, depth) : undefined;
    owners.set(ref, id ?? otherJobNamed(site, ref));
  }
  return refs.map((ref) =>
    attempt(() => {
      const id = runOf(ref) ?? owners.get(ref ?? '');
      if (!id) throw notFound(site, ref);
      if (isSlurmId(id)) return { id };
      const view = knownView(site, id);
      if (!ref || !isSlurmId(ref) || !ref.includes('_')) return { id };
      const task = taskOfSlurmId(view, ref);
      if (task === undefined) throw notFound(site, ref);
      return { id, task };
    }),
  );
}

/** In any round, so that the id from before a retry still means its task. */
function taskOfSlurmId({ evidence }: RunView, slurmId: string): number | undefined {
  const [jobId, index] = slurmId.split('_');
  const [key = ''] = [...evidence.queued].find(([, queued]) => queued.jobId === jobId) ?? [];
  const [round = 0, at = 0] = key.split('.').map(Number);
  const chunk = evidence.rounds.get(round)?.chunks[at];
  return chunk && expandRanges(chunk.indices).includes(Number(index)) ? chunk.offset + Number(index) : undefined;
}

function questionsFor(ref: string | undefined): string[] {
  if (ref === undefined) return ['newest:'];
  if (isSlurmId(ref)) return [`slurm:${baseId(ref)}`];
  return [...(looksLikeRunId(ref) ? [`id:${ref}`] : []), `name:${slugOf(ref)}`];
}

/** The cluster knows names only as they start an id, and `train*` must never pass for `train`. */
export function isNamed(site: Site, id: string, name: string): boolean {
  const own = site.knowledge.evidenceOf(id)?.header?.name;
  return name === slugOf(name) || own?.normalize('NFC') === name.normalize('NFC');
}

async function olderNamesake(site: Site, name: string, depth: Depth): Promise<string | undefined> {
  const { refs } = await observe(site, 'op_list', ['name', slugOf(name)]);
  const timeOf = (id: string) => site.knowledge.evidenceOf(id)?.rounds.get(1)?.time ?? 0;
  const [id] = (refs.get('list') ?? [])
    .filter((each) => isNamed(site, each, name))
    .sort((a, b) => timeOf(b) - timeOf(a));
  if (id) await inspect(site, [id], depth);
  return id;
}

/** A name that no run has may be that of a job from elsewhere, if only one has it. */
function otherJobNamed(site: Site, name: string): string | undefined {
  const rows = site.knowledge.queue?.rows.rows.filter((row) => row.name === name && !runOfFolder(site, row.workDir));
  const ids = new Set(rows?.map(({ id }) => baseId(id)));
  return ids.size === 1 ? [...ids][0] : undefined;
}

/** Slurm ids that the index does not have: jobs from elsewhere, unless their folder shows them to be runs. */
async function findStrangers(
  site: Site,
  ids: readonly string[],
  depth: Depth,
): Promise<Map<string, string | undefined>> {
  const { knowledge } = site;
  const owners = new Map<string, string | undefined>();
  if (ids.length === 0) return owners;
  const unlisted = ids.filter((id) => knowledge.foreignRows(id).missing);
  if (unlisted.length > 0) await lookUp(site, unlisted);
  for (const id of ids) {
    const [row] = knowledge.foreignRows(id).rows;
    const run = row && runOfFolder(site, row.workDir);
    if (run) await inspect(site, [run], depth);
    if (row) owners.set(id, run && knowledge.evidenceOf(run) ? run : id);
  }
  return owners;
}

export function runOfFolder(site: Site, folder: string): string | undefined {
  const prefix = `${site.place.store}/runs/`;
  return folder.startsWith(prefix) && !folder.includes('/', prefix.length) ? folder.slice(prefix.length) : undefined;
}

export async function findRun(site: Site, ref: string | undefined, depth: Depth = 'full'): Promise<Found> {
  const [found] = await findRuns(site, [ref], depth);
  if (found instanceof Error) throw found;
  return found as Found;
}

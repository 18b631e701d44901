// Finding out the state of runs: read the evidence, ask Slurm what it leaves open, and put the ends on record.
import { SortieError } from '../errors.js';
import { FORMAT } from '../plan/records.js';
import { baseId } from '../slurm/job-rows.js';
import { needsFigures } from '../slurm/pending.js';
import { lookUp } from './lookup.js';
import { makeMender } from './mend.js';
import type { Site } from './site.js';
import { parseReport, type Report } from './state/evidence.js';
import { foreignStatus } from './state/foreign.js';
import type { RunView } from './state/run-state.js';
import { pendingCode, statusOf, unreadableStatus } from './state/status.js';
import type { RunStatus } from './types.js';

export type Depth = 'brief' | 'full' | 'detail';

export const isSlurmId = (text: string): boolean => /^\d+([_+]\d+)?$/.test(text);

/** Runs `op_inspect` or `op_list`, and leaves the site's knowledge as complete as Slurm allows. */
export async function observe(
  site: Site,
  operation: string,
  args: readonly string[],
  signal?: AbortSignal,
  { early = false } = {},
): Promise<Report> {
  const report = parseReport(await site.link.request(operation, args, { signal, early }));
  site.knowledge.learn(report);
  await reconcile(site, [...report.runs.keys()], operation === 'op_inspect' ? (args[0] as Depth) : 'brief');
  return report;
}

export const inspect = (site: Site, ids: readonly string[], depth: Depth, signal?: AbortSignal): Promise<Report> =>
  observe(site, 'op_inspect', [depth, ...ids.map((id) => `id:${id}`)], signal);

/** Returns whether some job is still waiting for Slurm's word on its end. */
export async function reconcile(site: Site, ids: readonly string[], depth: Depth = 'full'): Promise<boolean> {
  const known = () => ids.flatMap((id) => site.knowledge.stateOf(id) ?? []);
  const views = () => known().filter(({ evidence }) => evidence.live);
  const reread = async (some: readonly RunView[]) => {
    const refs = some.map(({ evidence }) => `id:${evidence.id}`);
    site.knowledge.learn(parseReport(await site.link.request('op_inspect', [depth, ...refs])));
  };
  const reopened = await site.service(makeMender).reopen(known());
  if (reopened.length > 0) await reread(reopened);
  const unsure = views().filter((view) => openJobs(view).length > 0);
  if (unsure.length > 0 && !site.knowledge.queue?.failed) {
    const jobs = unsure.flatMap(openJobs);
    await lookUp(site, questionsFor(jobs), jobs);
    // A job may have written its record since the files were read.
    await reread(unsure);
  }
  const mended = await site.service(makeMender).mend(views());
  if (mended.length > 0) await reread(mended);
  await site.service(makeMender).settle(views());
  const wantsFigures = views().some(({ units }) =>
    units.some((unit) => unit.state === 'pending' && needsFigures(pendingCode(unit))),
  );
  if (wantsFigures) {
    const { fetchFacts, rememberedFacts } = await import('./facts.js');
    if (!rememberedFacts(site)) await fetchFacts(site).catch(() => undefined);
  }
  return views().some(({ units }) => units.some((unit) => unit.awaitsSlurm));
}

const openJobs = ({ units }: RunView): string[] =>
  units.flatMap((unit) =>
    !unit.done && unit.slurmId && (unit.awaitsSlurm || unit.sighting.missing) ? [unit.slurmId] : [],
  );

/** One question for a whole array, where many of its tasks are open. */
function questionsFor(jobs: readonly string[]): string[] {
  const counts = new Map<string, number>();
  for (const id of jobs) counts.set(baseId(id), (counts.get(baseId(id)) ?? 0) + 1);
  return [...new Set(jobs.map((id) => ((counts.get(baseId(id)) ?? 0) > 3 ? baseId(id) : id)))];
}

/** The status by what is known now, without asking. */
export function knownStatus(site: Site, id: string): RunStatus {
  if (!isSlurmId(id)) return statusOf(knownView(site, id), site.place);
  const known = site.knowledge.foreignRows(id);
  if (known.rows.length === 0) throw notFound(site, id);
  return foreignStatus(id, known.rows, known, site.place);
}

/** Like knownStatus, but a run that cannot be read is reported rather than refused. */
export function listedStatus(site: Site, id: string): RunStatus | undefined {
  const [view, evidence] = [site.knowledge.stateOf(id), site.knowledge.evidenceOf(id)];
  return view ? statusOf(view, site.place) : evidence && unreadableStatus(evidence, site.place);
}

export function knownView(site: Site, id: string): RunView {
  const view = site.knowledge.stateOf(id);
  if (view) return view;
  if (isSlurmId(id)) {
    throw new SortieError('usage', `Job ${id} was not submitted with sortie, so it has no run folder.`, {
      hint: 'status, logs, wait and cancel work on it; `sortie cp` fetches its files.',
    });
  }
  const format = site.knowledge.evidenceOf(id)?.header?.format ?? 0;
  if (format <= FORMAT) throw notFound(site, id);
  throw new SortieError('newer_format', `${id} was made by a newer sortie (run folder format ${format}).`, {
    hint: 'Upgrade sortie. The run has been left untouched.',
  });
}

export const notFound = (site: Site, ref: string | undefined): SortieError =>
  new SortieError(
    'not_found',
    ref ? `There is no run or job ${ref} on ${site.spec.name}.` : `There are no runs on ${site.spec.name} yet.`,
    {
      hint: ref ? '`sortie ls --all` lists them.' : 'Start one with `sortie run -- COMMAND`.',
    },
  );

// A retry by hand: a new round of the same run, in the same folder.
import { existsSync } from 'node:fs';
import { SortieError } from '../../errors.js';
import type { Frozen, Header, Need } from '../../plan/records.js';
import { mergeJobs, readJob, readSecrets, resolveJob } from '../../spec/job.js';
import { findProject } from '../../spec/local-paths.js';
import type { Job } from '../../spec/types.js';
import type { RetryOptions } from '../api.js';
import { makeMender } from '../mend.js';
import { inspect, knownView } from '../observe.js';
import type { Site } from '../site.js';
import { parseJson } from '../state/evidence.js';
import type { RunView } from '../state/run-state.js';
import { blankDraft, type Context, codeOf, freezeCode, type Prepared, prepareSurroundings } from './drafts.js';
import { againIfEdited } from './index.js';
import { fitInside } from './inside.js';
import { openNeeds, resolveRelations } from './relations.js';
import { sendDrafts } from './send.js';

const FIXED_KEYS = ['name', 'cluster', 'sweep', 'jobs', 'key', 'experiment', 'workdir'] as const;

export async function retryRun(site: Site, id: string, options: RetryOptions): Promise<void> {
  const fixed = FIXED_KEYS.find((key) => options.changes?.[key] !== undefined);
  if (fixed)
    throw new SortieError('usage', `A retry is the same run, so it cannot change ${fixed}.`, {
      hint: 'Submit a new run instead.',
    });
  await inspect(site, [id], 'detail', options.signal);
  const pipelineId = knownView(site, id).evidence.header?.pipeline;
  if (pipelineId) await inspect(site, [pipelineId], 'detail', options.signal);
  const view = knownView(site, id);
  checkRetriable(view);
  const pipeline = pipelineId ? knownView(site, pipelineId) : view.parts.length > 0 ? view : undefined;
  const again = pipeline ? jobsToRetry(pipeline, view) : [view];
  // Putting the old round's end on record removes the run's secrets, so it must come before the new round.
  await site.service(makeMender).settleNow(again, options.signal);
  // Slurm may not have cancelled the jobs that waited for the failed one yet.
  const stale = again.filter(({ units }) => units.some(({ verdict, slurmId }) => verdict && slurmId));
  await Promise.all(
    stale.map(({ evidence, roundNumber }) => site.link.request('commit_abandon', [evidence.id, `${roundNumber}`, ''])),
  );
  await againIfEdited(async () => {
    const snapshots: Context['snapshots'] = new Map();
    const ids = again.map(({ evidence }) => evidence.id);
    const drafts: Prepared[] = [];
    for (const each of again) {
      const changes = each === view || view === pipeline ? options.changes : undefined;
      drafts.push(await draftRound(site, each, { ...options, changes }, { snapshots, ids, pipeline }));
    }
    if (pipeline)
      drafts.unshift({
        ...blankDraft(pipeline.evidence.header as Header, drafts[0]?.job as Prepared['job']),
        ...wholeRound(pipeline),
      });
    await sendDrafts(site, drafts, options);
  });
}

function checkRetriable({ evidence: { id, header }, done, state }: RunView): void {
  if (header?.kind === 'allocation')
    throw new SortieError('usage', `${id} is an allocation.`, { hint: `Hold nodes again: sortie up ${header.name}` });
  if (!done)
    throw new SortieError('conflict', `${id} has not ended.`, { hint: `Wait for it, or: sortie cancel ${id}` });
  if (state === 'completed' && header?.kind !== 'job') {
    throw new SortieError('conflict', `All of ${id} completed, so there is nothing to retry.`, {
      hint: 'Submit a new run to do it again.',
    });
  }
}

const frozenOf = ({ evidence, roundNumber }: RunView) =>
  parseJson<Frozen>(evidence.files.get(`job.${roundNumber}.json`)?.[0] ?? '') as Frozen;

const wholeRound = (pipeline: RunView) => ({
  round: pipeline.roundNumber + 1,
  frozen: frozenOf(pipeline),
  git: pipeline.round.git,
});

/** Of a pipeline, every job that did not complete; of one job, that job and the unfinished ones after it. */
function jobsToRetry(pipeline: RunView, asked: RunView): RunView[] {
  const chosen: RunView[] = [];
  for (const [, part] of pipeline.parts) {
    const follows = [...part.evidence.rounds.values()].some(({ needs }) =>
      needs.some(({ id }) => chosen.some(({ evidence }) => evidence.id === id)),
    );
    if (part === asked || (part.done && part.state !== 'completed' && (asked === pipeline || follows)))
      chosen.push(part);
  }
  return chosen;
}

async function draftRound(
  site: Site,
  view: RunView,
  options: RetryOptions,
  { snapshots, ids, pipeline }: { snapshots: Context['snapshots']; ids: string[]; pipeline?: RunView },
): Promise<Prepared> {
  const { changes = {}, sync, dotenv, cwd = process.cwd() } = options;
  const header = view.evidence.header as Header;
  const before = frozenOf(view);
  const flags = mergeJobs(sync ? onThisMachine(before.job, cwd) : before.job, changes);
  const source = await readJob({ flags, dotenv, cwd, project: false, frozen: true, onNote: site.note });
  const job = await resolveJob(source, { ...site.spec, defaults: [] }, 'run');
  const context: Context = { site, source, options, snapshots };
  if (header.allocation && site.knowledge.stateOf(header.allocation)?.done !== false) {
    throw new SortieError(
      'ended',
      `${header.id} ran inside ${header.allocation}, which has ended, and a retry stays where the run was.`,
      {
        hint: `Submit a new run; --link can reach this one's files.`,
      },
    );
  }
  if (header.allocation) await fitInside(site, header.allocation, job);
  const tasks =
    header.kind === 'sweep'
      ? view.units.filter(({ state }) => state !== 'completed').map(({ task }) => task)
      : undefined;
  const added = await resolveRelations(
    site,
    { ...job, after: changes.after ? job.after : [], links: pick(job.links, changes.links) },
    tasks,
    new Map(),
  );
  // Within a pipeline the order still holds. A run that is retried by name is meant to run now.
  const siblings = Object.values(pipeline?.evidence.header?.jobs ?? {});
  const kept: Need[] = (view.evidence.rounds.get(1)?.needs ?? []).filter(({ id }) => siblings.includes(id));
  const relations = openNeeds(site, kept, (id) => ids.includes(id));
  const code = sync || changes.files ? await freezeCode(context, job) : undefined;
  const hasNewImages = changes.image || changes.groups || (sync && typeof job.source.image === 'object');
  const frozen: Frozen = {
    ...before,
    ...(code && { code: codeOf(code.snapshot), inputsHash: code.inputsHash }),
    surroundings: await prepareSurroundings(context, job, hasNewImages ? undefined : before.surroundings),
    job: job.source,
    links: { ...before.links, ...added.links },
  };
  return {
    ...{ header, job, frozen, tasks, round: view.roundNumber + 1, secrets: readSecrets(job.secrets, source) },
    firstAttempt: tasks ? 1 : (view.units[0]?.attempt ?? 0) + 1,
    needs: [...relations.needs, ...added.needs],
    unmet: relations.unmet ?? added.unmet,
    snapshot: code?.snapshot,
    git: code ? (code.snapshot.git ?? undefined) : view.round.git,
  };
}

/** The run may have come from another laptop, where the project lay elsewhere. */
function onThisMachine(job: Job, cwd: string): Job {
  const { workdir } = job;
  if (typeof workdir !== 'object' || !('local' in workdir) || existsSync(workdir.local)) return job;
  const { root } = findProject(cwd);
  const moved = (text: unknown) =>
    typeof text === 'string' && `${text}/`.startsWith(`${workdir.local}/`)
      ? root + text.slice(workdir.local.length)
      : text;
  return JSON.parse(JSON.stringify(job), (_, value) => moved(value));
}

const pick = <T>(all: Record<string, T>, wanted: object = {}) =>
  Object.fromEntries(Object.entries(all).filter(([key]) => key in wanted));

import { SortieError } from '../../errors.js';
import { digest } from '../../plan/ids.js';
import type { Header } from '../../plan/records.js';
import { readJob, resolveJob } from '../../spec/job.js';
import type { JobSpec } from '../../spec/resolved.js';
import type { Job } from '../../spec/types.js';
import type { SubmitOptions } from '../api.js';
import { inspect, knownStatus, knownView } from '../observe.js';
import type { Site } from '../site.js';
import type { Plan } from '../types.js';
import { type Context, draftRuns, type Prepared } from './drafts.js';
import { Planner } from './planner.js';
import { sendDrafts } from './send.js';

/** Resolves to the run's id. */
export async function submitJob(site: Site, given: Job, options: SubmitOptions): Promise<string> {
  return againIfEdited(async () => {
    const drafts = await prepare(site, given, options);
    const { header, job } = drafts[0] as Prepared;
    if (job.key === undefined) return (await sendDrafts(site, drafts, options)) ?? header.id;
    header.fingerprints = fingerprintsOf(drafts);
    const holder = await sendDrafts(site, drafts, options, { hash: digest('key', job.experiment ?? null, job.key) });
    if (holder) await explainRepeat(site, holder, header);
    return holder ?? header.id;
  });
}

export async function readContext(
  site: Site,
  job: Job,
  options: SubmitOptions,
  purpose: 'run' | 'up',
): Promise<[Context, JobSpec]> {
  const { file, format, args, dotenv, cwd = process.cwd() } = options;
  const source = await readJob({ file, format, args, dotenv, cwd, flags: job, onNote: site.note });
  const spec = await resolveJob(source, site.spec, purpose);
  for (const { gpus, cpus, name } of spec.groups.length > 0 ? spec.groups : [spec]) {
    const hasOneCpu = cpus === 1 || (cpus === undefined && purpose === 'up');
    if (!hasOneCpu || (gpus?.[0]?.count ?? 0) < (purpose === 'up' ? 1 : 2) || spec.exclusive || spec.ranks) continue;
    site.note(
      `${name} asks for GPUs with a single CPU, which can starve them${purpose === 'up' ? ', and runs inside go one at a time' : ''}. Add --cpus.`,
    );
  }
  return [{ site, source, options, snapshots: new Map() }, spec];
}

async function prepare(site: Site, given: Job, options: SubmitOptions, dryRun = false): Promise<Prepared[]> {
  const [context, job] = await readContext(site, given, options, 'run');
  const inside =
    options.in === undefined ? undefined : await (await import('./inside.js')).fitInside(site, options.in, job);
  return draftRuns({ ...context, dryRun }, inside?.job ?? job, { allocation: inside?.allocation });
}

/** A file that changes while it is packed would leave the run with code that never was. */
export async function againIfEdited<T>(submit: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await submit();
    } catch (error) {
      if (
        tries === 3 ||
        !(error instanceof SortieError) ||
        error.code !== 'conflict' ||
        !/changed while/.test(error.message)
      )
        throw error;
    }
  }
}

/** Local paths are left out, so that the same project on another laptop compares equal. */
function fingerprintsOf(drafts: readonly Prepared[]): Header['fingerprints'] {
  const portable = ({ job: { source, workdir, files, setup, clusters, jobs, ...rest } }: Prepared) => [
    rest,
    setup?.run,
  ];
  return { job: digest(drafts.map(portable)), code: digest(drafts.map(({ snapshot }) => snapshot?.contentId())) };
}

async function explainRepeat(site: Site, id: string, { key, fingerprints }: Header): Promise<void> {
  await inspect(site, [id], 'full');
  const theirs = knownView(site, id).evidence.header?.fingerprints;
  const { state, done } = knownStatus(site, id);
  const differences = [
    theirs?.job !== fingerprints?.job && 'description',
    theirs?.code !== fingerprints?.code && 'code',
  ].filter(Boolean);
  const remarks = [
    `The key ${key} belongs to ${id}, so nothing new was submitted.`,
    differences.length > 0 &&
      `Its ${differences.join(' and ')} ${differences.length > 1 ? 'differ' : 'differs'} from today's; use another key to run this one.`,
    done &&
      state !== 'completed' &&
      `That run ${state === 'failed' ? 'failed' : `ended as ${state}`}; \`sortie retry ${id}\` runs it again.`,
  ];
  site.note(remarks.filter(Boolean).join(' '));
}

export async function planJob(site: Site, given: Job, options: SubmitOptions): Promise<Plan> {
  const drafts = await prepare(site, given, options, true);
  const planned = (await new Planner(site, options.signal).plan(drafts, true)).filter(
    ({ draft }) => !draft.header.jobs,
  );
  const { readableScript } = await import('../../plan/readable.js');
  const snapshots = [...new Set(drafts.flatMap(({ snapshot }) => snapshot ?? []))];
  const packs = new Map(
    snapshots.flatMap(({ packs }) => packs.filter(({ isNew }) => isNew).map(({ id, bytes }) => [id, bytes])),
  );
  return {
    cluster: site.spec.name,
    runs: planned.map((run) => {
      const { header, tasks, job } = run.draft;
      const arrays = run.round.chunks
        .slice(0, 1)
        .flatMap(({ indices }) => (indices ? [`--array=${indices}${job.parallel ? `%${job.parallel}` : ''}`] : []));
      const script = readableScript(run, site.spec);
      return {
        name: header.name,
        kind: header.kind,
        options: [...arrays, ...run.options],
        script,
        ...(tasks && { tasks: tasks.length }),
      };
    }),
    files: [...new Map(snapshots.flatMap((snapshot) => snapshot.list()).map((file) => [file.path, file])).values()],
    uploadBytes: [...packs.values()].reduce((sum, bytes) => sum + bytes, 0),
  };
}

/** Slurm's guess at when the job would start. Throws if it cannot run here. */
export async function estimateStart(site: Site, given: Job, options: SubmitOptions): Promise<Date> {
  const [, whole] = await readContext(site, given, options, 'run').catch(() => readContext(site, given, options, 'up'));
  const { blankDraft } = await import('./drafts.js');
  const jobs = whole.jobs.length > 0 ? whole.jobs : [whole];
  const drafts = jobs.map((job, at) => blankDraft({ format: 0, id: `${at}`, name: job.name, kind: 'job' }, job));
  const planner = new Planner(site, options.signal);
  for (let planned = await planner.plan(drafts, true); ; ) {
    const [start = ''] = await planner.estimate(planned.slice(0, 1).map((run) => run.options));
    if (typeof start === 'number') return new Date(start * 1000);
    planned = await planner.replan(planned, planned[0] as (typeof planned)[number], start);
  }
}

// The first steps of every submission: read the job, resolve it for the cluster, and draft its runs.
import { SortieError } from '../../core/errors.js';
import { currentFolder } from '../../core/this-machine.js';
import { readJob, resolveJob } from '../../spec/job.js';
import type { JobSpec } from '../../spec/resolved.js';
import type { Job } from '../../spec/types.js';
import type { SubmitOptions } from '../types.js';
import { readIfOnCluster, refuseSync } from './cluster-script.js';
import { type DraftContext, type DraftOptions, draftRuns, type RunDraft, rebuildIdFor } from './drafts.js';
import { inPlaceNotes } from './in-place-notes.js';
import type { SubmitServices } from './services.js';

type Purpose = 'run' | 'up';

/** `given` are the job keys from flags or from code, which override those of the file. */
export async function loadJob(
  services: SubmitServices,
  given: Job,
  options: DraftOptions,
  purpose: Purpose,
): Promise<{ context: DraftContext; job: JobSpec }> {
  const { source, job } = await (options.earlier?.load() ?? readAndResolve(services, given, options, purpose));
  warnOfTooFewCpus(job, purpose, services.note);
  return { context: { services, source, options, snapshots: new Map(), rebuildId: rebuildIdFor(options) }, job };
}

async function readAndResolve(services: SubmitServices, given: Job, options: SubmitOptions, purpose: Purpose) {
  if (options.from !== undefined || options.task !== undefined) {
    const message = purpose === 'up' ? 'An allocation cannot start from a run.' : '--task needs --from.';
    throw new SortieError('usage', message, { hint: 'Write it like: sortie run --from REF --task 3' });
  }
  const { file, format, args, dotenv, cwd = currentFolder() } = options;
  const onCluster = await readIfOnCluster(services, { ...options, cwd });
  const input = { file, format, args, dotenv, cwd, onCluster, sync: options.sync, sbatchArgs: options.sbatchArgs };
  const source = await readJob({ ...input, flags: given, onNote: services.note });
  const job = await resolveJob(source, services.cluster, purpose);
  if (onCluster) refuseSync(job);
  return { source, job };
}

function warnOfTooFewCpus(job: JobSpec, purpose: Purpose, note: (text: string) => void): void {
  if (job.exclusive || job.ranks) return;
  const isAllocation = purpose === 'up';
  for (const { gpus, cpus, name } of job.groups.length > 0 ? job.groups : [job]) {
    const hasOneCpu = cpus === 1 || (cpus === undefined && isAllocation);
    const gpuCount = gpus?.[0]?.count ?? 0;
    if (!hasOneCpu || gpuCount < (isAllocation ? 1 : 2)) continue;
    const inside = isAllocation ? ', and runs inside go one at a time' : '';
    note(`${name} asks for GPUs with a single CPU, which can starve them${inside}. Add --cpus.`);
  }
}

export async function prepareDrafts(
  services: SubmitServices,
  given: Job,
  options: SubmitOptions,
  { dryRun = false } = {},
): Promise<RunDraft[]> {
  const { context, job } = await loadJob(services, given, options, 'run');
  if (options.from === undefined) for (const note of inPlaceNotes(job, services.cluster)) services.note(note);
  if (options.in === undefined) return draftRuns({ ...context, dryRun }, job, {});
  const { fitInAllocation } = await import('./in-allocation.js');
  const inside = await fitInAllocation(services, options.in, job);
  return draftRuns({ ...context, dryRun }, inside.job, { allocation: inside.allocation });
}

// What a submission would do, found out without changing anything on the cluster.
import { componentsOf } from '../../plan/options.js';
import type { PlannedRun } from '../../plan/plan-run.js';
import { readableCommand, readableScript } from '../../plan/readable.js';
import type { ClusterSpec } from '../../spec/resolved.js';
import type { Job } from '../../spec/types.js';
import type { Plan } from '../../state/types.js';
import type { SubmitOptions } from '../types.js';
import { blankDraft } from './drafts.js';
import { Planner } from './planner.js';
import { loadJob, prepareDrafts } from './prepare.js';
import type { SubmitServices } from './services.js';

const TASKS_SHOWN = 5;

export async function planJob(services: SubmitServices, given: Job, options: SubmitOptions): Promise<Plan> {
  const drafts = await prepareDrafts(services, given, options, { dryRun: true });
  const planned = await new Planner(services, options.signal).plan(drafts, { checkAll: true });
  const snapshots = [...new Set(drafts.flatMap(({ snapshot }) => snapshot ?? []))];
  const newPacks = snapshots.flatMap(({ packs }) => packs).filter(({ isNew }) => isNew);
  const packBytes = new Map(newPacks.map(({ id, bytes }) => [id, bytes]));
  const files = new Map(snapshots.flatMap((snapshot) => snapshot.list()).map((file) => [file.path, file]));
  return {
    cluster: services.cluster.name,
    runs: planned.filter(({ input }) => !input.header.jobs).map((run) => describeRun(run, services.cluster)),
    files: [...files.values()],
    uploadBytes: [...packBytes.values()].reduce((sum, bytes) => sum + bytes, 0),
  };
}

function describeRun(run: PlannedRun, cluster: ClusterSpec): Plan['runs'][number] {
  const { header, tasks, job } = run.input;
  const { chunks, packing } = run.submission;
  const { indices, parallel = packing?.workers ?? job.parallel } = chunks[0] ?? {};
  const throttle = parallel ? `%${parallel}` : '';
  return {
    name: header.name,
    kind: header.kind,
    options: [...(indices ? [`--array=${indices}${throttle}`] : []), ...run.options],
    script: readableScript(run, cluster),
    ...describeOffers(run),
    ...(tasks && {
      tasks: tasks.length,
      ...(packing && { workers: packing.workers, slots: packing.slots }),
      arrays: describeArrays(run),
      firstTasks: tasks.slice(0, TASKS_SHOWN).map((index, row) => describeTask(run, index, row)),
    }),
  };
}

function describeOffers({ job }: PlannedRun): Pick<Plan['runs'][number], 'partitions'> {
  const partitions = componentsOf(job)[0]?.offers?.map(({ partition, startTime }) => ({
    name: partition,
    estimatedStartAt: startTime ? new Date(startTime * 1000).toISOString() : null,
  }));
  return partitions ? { partitions } : {};
}

function describeArrays({ submission, calls }: PlannedRun): Plan['runs'][number]['arrays'] {
  return submission.chunks.flatMap(({ indices, offset, parallel, request }, at) =>
    indices ? { indices, offset, ...(parallel && { parallel }), ...(request && { options: calls[at]?.options }) } : [],
  );
}

function describeTask(run: PlannedRun, index: number, row: number) {
  const { names = [], rows = [] } = run.job.sweep ?? {};
  const values = rows[row] ?? [];
  const params = Object.fromEntries(names.map((name, column) => [name, values[column] ?? '']));
  return { index, params, command: readableCommand(run, names, values) };
}

/** Slurm's guess at when the job, or a pipeline's first job, would start. Throws if it cannot run here. */
export async function estimateStart(services: SubmitServices, given: Job, options: SubmitOptions): Promise<Date> {
  // The submission that follows gives the notes, and draws the samples.
  const load = (purpose: 'run' | 'up') => loadJob({ ...services, note: () => {} }, given, options, purpose);
  // A job without a command is valid only as an allocation.
  const { job } = await load('run').catch(() => load('up'));
  const jobs = job.jobs.length > 0 ? job.jobs : [job];
  const drafts = jobs.map((each, at) => blankDraft({ format: 0, id: `${at}`, name: each.name, kind: 'job' }, each));
  const planner = new Planner(services, options.signal);
  let planned = await planner.plan(drafts, { checkAll: true });
  for (;;) {
    const first = planned[0] as PlannedRun;
    const { startTime, text } = await planner.trySubmit(first.options);
    if (startTime) return new Date(startTime * 1000);
    planned = await planner.replan(planned, first, text);
  }
}

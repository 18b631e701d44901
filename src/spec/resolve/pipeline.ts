import type { JobSpec } from '../resolved.js';
import { didYouMean } from '../suggest.js';
import type { Job } from '../types.js';
import { quoted, type SourceLocation } from '../validation/source-location.js';
import { mergeJobs, WHOLE_RUN_KEYS, withoutKeys } from './merge.js';
import { type ResolveContext, resolveSettings, resolveSingleJob, storedForm } from './single-job.js';

/** A run id, a Slurm id or CLUSTER:REF. Any other name in a job's `after` is one of the pipeline's jobs. */
const OUTSIDE_REF = /-(?=[a-z0-9]{6}$)|^\d+([_+]\d+)?$|:/;

export async function resolvePipeline(pipeline: Job, where: SourceLocation, context: ResolveContext): Promise<JobSpec> {
  const entries = Object.entries(pipeline.jobs ?? {});
  if (context.purpose === 'up') {
    throw where.at('jobs').error('A pipeline cannot hold nodes.', 'Submit it with sortie run.');
  }
  if (!entries.length) throw where.at('jobs').error('The pipeline has no jobs.', 'Add one, or leave jobs out.');
  const defaults = withoutKeys(pipeline, WHOLE_RUN_KEYS);
  const jobs = new Map<string, JobSpec>();
  for (const [name, job] of entries) {
    const misplaced = WHOLE_RUN_KEYS.find((key) => job[key] !== undefined && job[key] !== name);
    if (misplaced) {
      const hint = misplaced === 'name' ? 'Its key is its name.' : 'Only the top level of the file can have it.';
      throw where.at('jobs', name, misplaced).keyError(`A job of a pipeline cannot have ${misplaced}.`, hint);
    }
    const inherited = (job.sweep ?? defaults.sweep) ? defaults : withoutKeys(defaults, ['taskId']);
    jobs.set(name, await resolveSingleJob({ ...mergeJobs(inherited, job), name }, where.at('jobs', name), context));
  }
  for (const [name, job] of entries) {
    if (job.after) checkDependencies(jobs.get(name) as JobSpec, jobs, where.at('jobs', name, 'after'));
  }

  // The pipeline's own run keeps only what concerns it as a whole.
  const secrets = [...new Set([...jobs.values()].flatMap((job) => job.secrets))];
  const { name, key, experiment, note, workdir, notify } = pipeline;
  const whole = resolveSettings({ name, key, experiment, note, workdir, secrets, notify }, where, context);
  return { ...whole, jobs: inDependencyOrder(jobs, where.at('jobs')), source: storedForm(pipeline) };
}

function checkDependencies(job: JobSpec, jobs: Map<string, JobSpec>, where: SourceLocation): void {
  for (const [index, { ref, on }] of job.after.entries()) {
    const other = jobs.get(ref);
    const suggestion = didYouMean(ref, jobs.keys());
    if (!other && (!OUTSIDE_REF.test(ref) || suggestion)) {
      const hint = suggestion ?? `Its jobs are ${[...jobs.keys()].join(', ')}. Name a run outside it by its id.`;
      throw where.at(index).error(`The pipeline has no job ${quoted(ref)}.`, hint);
    }
    if (!other || on !== 'each') continue;
    const areSweeps = [job, other].every(({ source }) => source.sweep ?? source.script?.array);
    // With ids, the job may take only some of the other's tasks.
    const hasIds = (job.taskId ?? other.taskId) !== undefined;
    if (!areSweeps || (!hasIds && job.sweep?.rows.length !== other.sweep?.rows.length)) {
      const message = `on: each pairs tasks, so ${job.name} and ${ref} must be sweeps of the same size.`;
      throw where.at(index).error(message, 'Give both the same sweep, or use on: success.');
    }
  }
}

/** Each job after those that it waits for. */
function inDependencyOrder(jobs: Map<string, JobSpec>, where: SourceLocation): JobSpec[] {
  const ordered = new Set<JobSpec>();
  const visit = (job: JobSpec | undefined, trail: string[]) => {
    if (!job || ordered.has(job)) return;
    if (trail.includes(job.name)) {
      const cycle = [...trail.slice(trail.indexOf(job.name)), job.name].join(' -> ');
      throw where
        .at(job.name, 'after')
        .error(`The jobs wait for each other in a cycle: ${cycle}.`, 'Remove one after.');
    }
    for (const { ref } of job.after) visit(jobs.get(ref), [...trail, job.name]);
    ordered.add(job);
  };
  for (const job of jobs.values()) visit(job, []);
  return [...ordered];
}

import { mergeJobs, WHOLE_RUN_KEYS, without } from './merge.js';
import { quoted, type Spot } from './origin.js';
import { type Context, resolveKeys, resolveSingle } from './resolve.js';
import type { JobSpec } from './resolved.js';
import { didYouMean } from './shape.js';
import type { Job } from './types.js';

/** A run id, a Slurm id or CLUSTER:REF. Any other name in a job's `after` is one of the pipeline's jobs. */
const OUTSIDE = /-(?=[a-z0-9]{6}$)|^\d+([_+]\d+)?$|:/;

export async function resolvePipeline(pipeline: Job, spot: Spot, context: Context): Promise<JobSpec> {
  const entries = Object.entries(pipeline.jobs ?? {});
  if (context.purpose === 'up')
    throw spot.at('jobs').error('A pipeline cannot hold nodes.', 'Submit it with sortie run.');
  if (!entries.length) throw spot.at('jobs').error('The pipeline has no jobs.', 'Add one, or leave jobs out.');
  const defaults = without(pipeline, WHOLE_RUN_KEYS);
  const jobs = new Map<string, JobSpec>();
  for (const [name, job] of entries) {
    const misplaced = WHOLE_RUN_KEYS.find((key) => job[key] !== undefined && job[key] !== name);
    if (misplaced) {
      const hint = misplaced === 'name' ? 'Its key is its name.' : 'Only the top level of the file can have it.';
      throw spot.at('jobs', name, misplaced).keyError(`A job of a pipeline cannot have ${misplaced}.`, hint);
    }
    jobs.set(name, await resolveSingle({ ...mergeJobs(defaults, job), name }, spot.at('jobs', name), context));
  }
  for (const [name, job] of entries) {
    if (job.after) checkDependencies(jobs.get(name) as JobSpec, jobs, spot.at('jobs', name, 'after'));
  }

  const secrets = [...new Set([...jobs.values()].flatMap((job) => job.secrets))];
  const { name, key, experiment, workdir } = pipeline;
  const whole = resolveKeys({ name, key, experiment, workdir, secrets }, spot, context);
  const env = Object.entries(pipeline.env ?? {}).filter(([each]) => !pipeline.secrets?.includes(each));
  const source = pipeline.env ? { ...pipeline, env: Object.fromEntries(env) } : pipeline;
  return { ...whole, jobs: inOrder(jobs, spot.at('jobs')), source };
}

function checkDependencies(job: JobSpec, jobs: Map<string, JobSpec>, spot: Spot): void {
  for (const [index, { ref, on }] of job.after.entries()) {
    const other = jobs.get(ref);
    const near = didYouMean(ref, jobs.keys());
    if (!other && (!OUTSIDE.test(ref) || near)) {
      const hint = near ?? `Its jobs are ${[...jobs.keys()].join(', ')}. Name a run outside it by its id.`;
      throw spot.at(index).error(`The pipeline has no job ${quoted(ref)}.`, hint);
    }
    if (!other || on !== 'each') continue;
    const swept = [job, other].every(({ source }) => source.sweep ?? source.script?.array);
    if (!swept || job.sweep?.rows.length !== other.sweep?.rows.length) {
      const message = `on: each pairs tasks, so ${job.name} and ${ref} must be sweeps of the same size.`;
      throw spot.at(index).error(message, 'Give both the same sweep, or use on: success.');
    }
  }
}

function inOrder(jobs: Map<string, JobSpec>, spot: Spot): JobSpec[] {
  const ordered = new Set<JobSpec>();
  const visit = (job: JobSpec | undefined, trail: string[]) => {
    if (!job || ordered.has(job)) return;
    if (trail.includes(job.name)) {
      const cycle = [...trail.slice(trail.indexOf(job.name)), job.name].join(' -> ');
      throw spot.at(job.name, 'after').error(`The jobs wait for each other in a cycle: ${cycle}.`, 'Remove one after.');
    }
    for (const { ref } of job.after) visit(jobs.get(ref), [...trail, job.name]);
    ordered.add(job);
  };
  for (const job of jobs.values()) visit(job, []);
  return [...ordered];
}

// Turns a merged job into a JobSpec. Each key resolves itself; the rules that involve several keys are here.

import type { Job } from '../job-types.js';
import { resolveKeys } from '../keys/declaration.js';
import { JOB_KEYS } from '../keys/index.js';
import type { IndependentKeys, JobSpec } from '../resolved.js';
import { checkSbatchOptions } from '../sbatch/overlap.js';
import type { SourceLocation } from '../validation/source-location.js';
import { withCountsAsKeys } from './counts.js';
import { checkHasGpusIfNeeded } from './gpu-settings.js';
import { resolveGroups, totalNodes } from './groups.js';
import { expandSweep } from './sweep.js';
import { checkTaskIds } from './task-ids.js';
import {
  checkHasColumns,
  keysFromColumns,
  rowsOf,
  sortByResources,
  type TaskRow,
  type TaskSet,
  withStandIns,
} from './task-resources.js';

export interface ResolveContext {
  /** `up` holds nodes, so it needs no command. */
  purpose: 'run' | 'up';
  /** The job was submitted before, so its local files are neither read nor checked. */
  frozen: boolean;
  /** Otherwise its sweep is left out, since the run has its tasks already. */
  hasNewTasks?: boolean;
  clusters: string[];
  onNote?(text: string): void;
}

const { cluster: _cluster, sweep: _sweep, groups: _groups, jobs: _jobs, ...INDEPENDENT_KEYS } = JOB_KEYS;

/** Resolves a job that is not a pipeline. */
export async function resolveSingleJob(job: Job, where: SourceLocation, context: ResolveContext): Promise<JobSpec> {
  checkCommand(job, where, context);
  checkHasColumns(job, where, context.purpose);
  const spec = resolveSettings(job, where, context);
  checkCanGrow(spec, where);
  if (job.sweep && context.hasNewTasks && context.purpose === 'run') {
    spec.sweep = await expandSweep(job, where, context.onNote);
  }
  if (spec.taskId !== undefined && !job.sweep && context.purpose === 'run') {
    throw where
      .at('taskId')
      .error('This names a column of a sweep, and the job has none.', 'Add a sweep, or leave it out.');
  }
  if (spec.taskId !== undefined && spec.sweep) checkTaskIds(spec.sweep, spec.taskId, where.at('taskId'));
  // A bad cell is refused here, where the error can point into the file.
  if (spec.sweep && keysFromColumns(job).length > 0) taskSetsOf(spec, rowsOf(spec.sweep), where);
  return spec;
}

/** For a job that takes resources from columns: its tasks, sorted by what they ask for. */
export function taskSetsOf(job: JobSpec, tasks: readonly TaskRow[], where?: SourceLocation): TaskSet[] {
  const context = { purpose: 'run', frozen: true, clusters: job.clusters } as const;
  return sortByResources(job, tasks, (fixed, here) => resolveSettings(fixed, here, context), where);
}

function checkCanGrow({ retry, sbatch, workers }: JobSpec, where: SourceLocation): void {
  if (!retry?.grow) return;
  const here = where.at('retry', 'grow');
  if (workers !== undefined) {
    const message = 'With workers, memory and time are those of a worker, so they cannot grow for one task.';
    throw here.error(message, 'Leave out retry.grow, or workers.');
  }
  if (retry.grow.memory && sbatch['mem-per-gpu']) {
    throw here.error('Slurm cannot raise the --mem-per-gpu of a queued job.', 'State memory instead.');
  }
}

/** Resolves every key but `sweep` and `jobs`. */
export function resolveSettings(stated: Job, where: SourceLocation, { frozen, clusters }: ResolveContext): JobSpec {
  const job = withCountsAsKeys(withStandIns(stated), where);
  const groups = resolveGroups(job, where, frozen);
  const inBoth = Object.keys(job.links ?? {}).find((path) => Object.hasOwn(job.files ?? {}, path));
  if (inBoth) throw where.at('links', inBoth).keyError(`${inBoth} is in both files and links.`, 'Keep one of them.');

  const source = storedForm(stated);
  const fields = resolveKeys<IndependentKeys>(INDEPENDENT_KEYS, withoutSecretValues(job), { where, frozen });
  // With groups, each group may add the GPUs that the top level lacks.
  if (groups.length === 0) checkHasGpusIfNeeded(fields, where);
  checkSbatchOptions(job, where.at('sbatch'));
  return {
    ...fields,
    name: fields.name ?? 'job',
    clusters,
    nodes: groups.length > 0 ? totalNodes(groups) : fields.nodes,
    workdir: fields.workdir ?? { kind: 'none' },
    groups,
    jobs: [],
    source,
  };
}

/** The description that is stored and shown. The text of `notify.run` may hold a token, so it is left out too. */
export function storedForm(job: Job): Job {
  const { notify, ...rest } = withoutSecretValues(job);
  return notify?.mail ? { ...rest, notify: { mail: notify.mail } } : rest;
}

/** A variable that is also named in `secrets` must not be stored with the job. */
function withoutSecretValues(job: Job): Job {
  if (!job.env) return job;
  const plain = Object.entries(job.env).filter(([name]) => !job.secrets?.includes(name));
  return { ...job, env: Object.fromEntries(plain) };
}

function checkCommand(job: Job, where: SourceLocation, { purpose }: ResolveContext): void {
  // An image counts, because it can have a command of its own.
  const groups = Object.values(job.groups ?? {});
  const hasCommand = job.run ?? job.script ?? job.image ?? groups.find((group) => group.run ?? group.image);
  if (purpose === 'run' && !hasCommand) {
    const hint = 'Give a command (sortie run -- python train.py), or a job file with the key run.';
    throw where.error('There is nothing to run.', hint);
  }
  if (!job.script) return;
  const clashing = (['run', 'groups', 'once'] as const).find((key) => job[key]);
  if (clashing) throw where.at(clashing).error(`A batch script cannot have ${clashing} too.`, 'Keep one of the two.');
  if (job.script.array !== undefined && job.sweep) {
    throw where.at('sweep').error('The script is an array already.', 'Remove its --array, or the sweep.');
  }
  if (job.script.components?.length && (job.sweep || job.script.array !== undefined)) {
    throw where.at('script').error('Slurm has no arrays of heterogeneous jobs.', 'Submit one run for each task.');
  }
}

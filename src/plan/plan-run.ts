// Turns one submission of one run into the exact files and options that go to the cluster.

import { escapeText, planText } from '../protocol/plan.js';
import { storePath } from '../protocol/store.js';
import type { TaskSet } from '../spec/resolve/task-resources.js';
import type { ClusterSpec, JobSpec } from '../spec/resolved.js';
import type { ArrayLimits } from './chunks.js';
import { chunkTasks } from './chunks.js';
import { listedCommandOf } from './command-text.js';
import { withSiteNames } from './fit.js';
import { heterogeneousScript } from './heterogeneous.js';
import { digest } from './ids.js';
import { notifierLines } from './notifier.js';
import { componentsOf, isHeterogeneous, sbatchOptions } from './options.js';
import { packingLines, packingOf } from './packing.js';
import type { SetupLocation } from './plan-lines.js';
import { planLines, resourceLines } from './plan-lines.js';
import { type Chunk, chunkOfWorkers, type Packing, type RunHeader, type Submission } from './records.js';
import type { LaunchMode, Role } from './roles.js';
import { assignments, rolesOf } from './roles.js';
import type { RunFiles } from './run-files.js';
import { runFiles } from './run-files.js';
import type { PlanContext, RunInput } from './run-input.js';
import { chunkPlanLines, isPairedWithUneven, unevenArrays } from './uneven-arrays.js';

export type { RunInput } from './run-input.js';

export interface PlannedRun {
  input: RunInput;
  /** The input's job, with the site's names and with shares turned into numbers. */
  job: JobSpec;
  submission: Submission;
  roles: Role[];
  /** For sbatch or, inside an allocation, for srun. */
  options: string[];
  /** If resources come from columns: the tasks that ask for the same, each with its fitted job. `job` is the first's. */
  taskSets?: TaskSet[];
  /** For each chunk: its options, and the set that its tasks are of. */
  calls: { options: string[]; set?: TaskSet }[];
  /** To write into the run's folder. */
  files: RunFiles;
  /** The text of the `secrets` file. */
  secrets: string;
  /** For a setup that must be built on the login node first: the folder whose file `ready` shows that it has been. */
  loginSetup?: string;
}

export function planRun(input: RunInput, job: JobSpec, context: PlanContext, taskSets?: TaskSet[]): PlannedRun {
  const { header } = input;
  const mode = launchModeOf(header);
  // A pipeline's own run has no Slurm job: each of its jobs is a run.
  const isPipeline = header.kind === 'pipeline';
  const usesSbatch = !isPipeline && mode !== 'inside';
  const roles = isPipeline ? [] : rolesOf(job, mode);
  const packing = packingOf(input, context.limits);
  const options = usesSbatch ? sbatchOptions(job, mode === 'allocation', context.quirks) : (roles[0]?.srun ?? []);
  // A worker that ends early is requeued as its own replacement.
  if (packing && usesSbatch && !options.some((option) => /^--(no-)?requeue$/.test(option))) options.push('--requeue');
  const heterogeneous = options.includes(':') ? heterogeneousScript(options) : undefined;
  const uneven = usesSbatch && !packing ? planUneven(input, job, context, taskSets) : undefined;
  const chunks = uneven?.chunks ?? chunksFor(input, packing, usesSbatch, context.limits);
  const setup = { ...setupLocation(input, context.cluster), rebuild: input.rebuildId };

  const sbatch = { options: usesSbatch && !heterogeneous ? options : [], unset: heterogeneous?.unset };
  const lines = planLines({ input, job, context, mode, roles, chunks, sbatch, setup, uneven: uneven?.arrays });
  const placed = isPipeline && input.notifier ? withSiteNames(input.notifier.placedLike, context.cluster) : job;
  lines.push(...notifierLines(input, placed));
  const plan = planText([...lines, ...packingLines(packing, job), ...(uneven?.lines ?? [])]);
  return {
    input,
    job,
    submission: { ...submissionRecord(input, job, chunks, uneven?.mostRoles ?? roles), packing },
    roles,
    options,
    taskSets,
    calls: uneven?.calls ?? chunks.map(() => ({ options, set: taskSets?.[0] })),
    files: runFiles(input, job, { plan, batchScript: heterogeneous?.script, setupFolder: setup.folder }),
    secrets: secretsText(input.secrets),
    loginSetup: job.setup?.on === 'login' && !input.unmet ? folderWithReadyFile(setup) : undefined,
  };
}

export const secretsText = (secrets: Record<string, string>): string =>
  assignments(secrets)
    .map((line) => `${escapeText(line)}\n`)
    .join('');

/** Undefined where one request, split by the site's limits alone, will do. */
function planUneven(input: RunInput, job: JobSpec, context: PlanContext, taskSets: TaskSet[] = []) {
  const isMixed = taskSets.length > 1;
  if (!input.tasks || !(isMixed || isPairedWithUneven(input, context))) return undefined;
  const sets = taskSets.length > 0 ? taskSets : [{ tasks: input.tasks, job, label: '' }];
  const optionsOf = (set: TaskSet) => sbatchOptions(set.job, false, context.quirks);
  const rolesOfSet = (set: TaskSet) => rolesOf(set.job, 'queue');
  const rankCount = (set: TaskSet) => rolesOfSet(set).reduce((sum, { count }) => sum + count, 0);
  // With `ranks: gpus`, the number of ranks differs too.
  const largest = sets.reduce((most, set) => (rankCount(set) > rankCount(most) ? set : most));
  const arrays = unevenArrays(input, sets, context);
  return {
    arrays,
    mostRoles: rolesOfSet(largest),
    chunks: arrays.map(
      ({ chunk, set }): Chunk => ({
        ...chunk,
        ...(isMixed && { request: requestOf(set.job) }),
        ...(rankCount(set) < rankCount(largest) && { roles: summariesOf(rolesOfSet(set)) }),
      }),
    ),
    calls: arrays.map(({ set }) => ({ options: optionsOf(set), set })),
    lines: chunkPlanLines(arrays, (set) =>
      resourceLines({ job: set.job, context, roles: rolesOfSet(set), sbatch: { options: optionsOf(set) } }),
    ),
  };
}

function launchModeOf(header: RunHeader): LaunchMode {
  if (header.allocation) return 'inside';
  return header.kind === 'allocation' ? 'allocation' : 'queue';
}

function chunksFor(
  { tasks }: RunInput,
  packing: Packing | undefined,
  usesSbatch: boolean,
  limits: ArrayLimits,
): Chunk[] {
  if (packing) return usesSbatch ? [chunkOfWorkers(packing)] : [];
  if (tasks) return chunkTasks(tasks, limits);
  return usesSbatch ? [{ offset: 0, indices: '' }] : [];
}

function setupLocation({ header, job, frozen, tasks }: RunInput, cluster: ClusterSpec): SetupLocation {
  if (!job.setup) return {};
  const basis = [job.setup.run, cluster.prolog, frozen.surroundings?.identity ?? ''];
  // With inputs, all runs share it.
  if (job.setup.inputs) return { folder: storePath('envs', digest(...basis, frozen.inputsHash)) };
  const id = digest(...basis, frozen.code.id);
  // Tasks with separate folders share it, and the login node builds it before the run's folder exists.
  const hasManyCopies = tasks && !header.sharedFolder;
  if (hasManyCopies || job.setup.on === 'login') return { folder: storePath('setups', `${header.id}.${id}`) };
  return { id };
}

const folderWithReadyFile = ({ folder, rebuild }: SetupLocation) => (rebuild ? `${folder}/rebuild.${rebuild}` : folder);

export function requestOf(job: JobSpec): Submission['request'] {
  const [firstComponent = job] = componentsOf(job);
  const { nodes, ranks, cpus, memoryMb, gpus, partition, features } = firstComponent;
  const { timeSeconds, account, qos } = job;
  return { nodes, ranks, cpus, memoryMb, gpus, partition, features, timeSeconds, account, qos };
}

const summariesOf = (roles: readonly Role[]) =>
  roles.map(({ name, count, nodes, log }) => ({ name, count, nodes, log }));

function submissionRecord(input: RunInput, job: JobSpec, chunks: Chunk[], roles: Role[]): Submission {
  return {
    firstAttempt: input.firstAttempt,
    chunks,
    request: requestOf(job),
    shape: input.shape,
    roles: summariesOf(roles),
    hasGroups: job.groups.length > 0 || undefined,
    heterogeneous: isHeterogeneous(job) || undefined,
    needs: input.needs,
    beside: input.beside,
    fresh: input.fresh,
    startTimeoutSeconds: job.startTimeoutSeconds,
    git: input.git,
    command: listedCommandOf(input.frozen.job) ?? '',
  };
}

// The lines of a run's plan. src/protocol/plan.ts says what each key means.

import { isDebugging } from '../core/debug.js';
import type { dependencyRules } from '../protocol/dependencies.js';
import type { PlanLine, RoleLine } from '../protocol/plan.js';
import { lineOfRole } from '../protocol/plan.js';
import type { JobSpec } from '../spec/resolved.js';
import { hasSeveralRequests } from './chunks.js';
import { editLines } from './edit-lines.js';
import { growthLines } from './growth.js';
import { componentsOf } from './options.js';
import type { Chunk, Dependency, FrozenJob } from './records.js';
import type { LaunchMode, Role } from './roles.js';
import { assignments } from './roles.js';
import type { PlanContext, RunInput } from './run-input.js';
import { isPairedWith, type UnevenArray } from './uneven-arrays.js';

/** Pending reasons that no amount of waiting cures. */
const NEVER_STARTS =
  '^(Partition(Config|TimeLimit|NodeLimit)|BadConstraints|(QOS|Assoc)Max.*Per(Job|Node)(Limit)?|QOSMin.*|(Account|QOS)NotAllowed)$';

/** A setup has a `folder` in the store, or it runs in the run's own folder and has an `id`. */
export interface SetupLocation {
  id?: string;
  folder?: string;
  /** Names the request to build it anew, if there is one. */
  rebuild?: string;
}

interface PlanParts {
  input: RunInput;
  job: JobSpec;
  context: PlanContext;
  mode: LaunchMode;
  roles: Role[];
  chunks: Chunk[];
  /** A heterogeneous job has its options in its script, and names the variables to `unset`. */
  sbatch: { options: string[]; unset?: string[] };
  setup: SetupLocation;
  /** Only where the chunks differ in more than their tasks. */
  uneven?: UnevenArray[];
}

export function planLines(parts: PlanParts): PlanLine[] {
  const { input, job, context } = parts;
  return [
    ['id', input.header.id],
    ['cluster', context.cluster.name],
    ['program', context.programId],
    ['first_attempt', input.firstAttempt],
    ['debug', isDebugging()],
    ...queueingLines(parts),
    ...allocationLines(parts),
    ...codeLines(job, input.frozen),
    ...(job.workdir.kind === 'remote' ? editLines(input.snapshot) : []),
    ['git_commit', input.git?.commit ?? undefined],
    ['shared_folder', input.header.sharedFolder],
    ...environmentLines(parts),
    ...scriptLines(job),
    ...retryLines(job),
    ...resourceLines(parts),
    ...(input.frozen.surroundings?.plan ?? []),
  ];
}

/** All lines that depend on `memory`, `time`, `cpus` and `gpus` in a job that Slurm queues. */
export function resourceLines({
  job,
  context,
  roles,
  sbatch,
}: Pick<PlanParts, 'job' | 'context' | 'roles' | 'sbatch'>): PlanLine[] {
  return [
    ['sbatch', sbatch.options],
    ['gpus_per_node', componentsOf(job)[0]?.gpus?.[0]?.count ?? 0],
    ...growthLines(job, context.facts),
    ...roleLines(roles),
  ];
}

const hasSecrets = ({ secrets }: RunInput): boolean => Object.keys(secrets).length > 0;

function queueingLines({ input, job, context, chunks, sbatch, uneven }: PlanParts): PlanLine[] {
  // Slurm pairs the tasks of two sweeps by their index, so both must be split into the same arrays.
  const pairedSubmission = ({ id, on, pairs }: Dependency) => {
    const needed = on === 'each' && !pairs && !job.workers ? context.latestSubmissionOf(id) : undefined;
    const canPair = uneven ? isPairedWith(uneven, id) : JSON.stringify(needed?.chunks) === JSON.stringify(chunks);
    return canPair ? needed?.number : undefined;
  };
  const pairedLine = (need: Dependency) =>
    (pairedSubmission(need) ?? 1) > 1 ? `${need.id} ${pairedSubmission(need)}` : [];
  const needLine = (need: Dependency) => {
    const { id, on } = need;
    const cannotPair = on === 'each' && pairedSubmission(need) === undefined;
    const rule: keyof typeof dependencyRules = cannotPair ? 'each-late' : on;
    return `${rule} ${id}`;
  };
  return [
    ['chunk', input.unmet ? [] : chunks.map(({ offset, indices }) => `${offset} ${indices}`)],
    ['sbatch_unset', sbatch.unset?.join(' ')],
    // With several partitions, the reason that Slurm shows is true of only one.
    ['never_starts', !job.partition?.includes(',') && NEVER_STARTS],
    // Opening the gate would also release a job that the user asked to hold.
    // Slurm may refuse any one of a sweep's different requests, and then none of its tasks must have started.
    ['gate', (input.gated || hasSeveralRequests(chunks)) && !job.sbatch.hold],
    ['attention', hasSecrets(input) || job.here || chunks.length > 1 || job.startTimeoutSeconds !== undefined],
    ['need', input.needs.map(needLine)],
    ['paired_submission', input.needs.flatMap(pairedLine)],
    ['has_pairs', Object.keys(input.pairs ?? {}).length > 0],
    ['beside', input.beside?.join(' ')],
    ['follows', input.follows],
    ['fresh', input.fresh],
    ['tasks', input.tasks?.length],
    ['parallel', input.tasks && job.parallel],
    ['start_timeout', job.startTimeoutSeconds],
  ];
}

function allocationLines({ input: { header }, job, mode }: PlanParts): PlanLine[] {
  const lines: PlanLine[] = [['reports_ready', mode === 'allocation' || job.groups.length > 0]];
  if (mode === 'allocation') lines.push(['idle', header.idleSeconds ?? 'never']);
  if (mode === 'inside') {
    lines.push(
      ['allocation', header.allocation],
      ['turn', Date.now()],
      // By this point `share` has been turned into a number.
      ['step_cpus', job.cpus !== 'share' && job.cpus],
      ['step_memory', job.memoryMb !== 'share' && job.memoryMb],
    );
  }
  return lines;
}

function codeLines({ workdir }: JobSpec, { code, links }: FrozenJob): PlanLine[] {
  return [
    ['code', code.id],
    ['pack', code.packs],
    ['dead', code.dead],
    ['folder', code.folders],
    ['start', workdir.kind !== 'none' && workdir.start],
    ['remote', workdir.kind === 'remote' && workdir.path],
    ['link_path', Object.keys(links)],
    ['link_target', Object.values(links)],
  ];
}

function environmentLines({ input, job, context, setup }: PlanParts): PlanLine[] {
  return [
    ['prolog', context.cluster.prolog],
    ['setup', job.setup?.run],
    ['setup_id', setup.id],
    ['setup_folder', setup.folder],
    ['rebuild', setup.rebuild],
    ['activate', job.activate],
    ['env', assignments(job.env)],
    ['has_secrets', hasSecrets(input)],
    ['here', job.here],
  ];
}

function scriptLines({ script, here, sweep, workers }: JobSpec): PlanLine[] {
  // In place, a script leaves the file that sbatch would. A packed sweep has too many tasks for that.
  const usualOutput = here && script && !workers && (script.array || sweep ? 'slurm-%A_%a.out' : 'slurm-%j.out');
  return [
    ['script', script?.text],
    ['script_name', script?.fileName],
    ['stdout', script?.stdout ?? usualOutput],
    ['stderr', script?.stderr],
    ['stdin', script?.stdin],
    ['append', script?.append],
  ];
}

function retryLines({ retry }: JobSpec): PlanLine[] {
  return [
    ['retry_attempts', retry?.attempts],
    ['retry_on', retry?.on.join(' ')],
    ['retry_signal', retry?.signal],
    ['retry_warn', retry?.warnSeconds],
  ];
}

function roleLines(roles: readonly Role[]): PlanLine[] {
  return roles.flatMap(({ name, nodes, count, log, srun, command, lines }, position): PlanLine[] => {
    const own: RoleLine[] = [
      ['nodes', nodes],
      ['count', count],
      ['log', log],
      ['srun', srun],
      ['text', command && 'text' in command && command.text],
      ['word', command && 'words' in command && command.words],
      ...lines,
    ];
    return [['role', name], ...own.map((line) => lineOfRole(position, line))];
  });
}

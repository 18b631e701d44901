import { hasPlaceholder } from '../spec/keys/from-column.js';
import { formatBytes, formatDuration } from '../spec/units.js';
import type { RunState, RunStatus, Usage } from './types.js';

const MIB = 1024 ** 2;
/** A shorter run is mostly start-up, and says little about what the work needs. */
const SHORTEST_TO_JUDGE_SECONDS = 5;

/** What to do next about a run that has ended. */
export function hintsFor(run: RunStatus): string[] {
  const { state, usage, kind, tasks } = run;
  if (kind === 'allocation') return [];
  if (state !== 'completed') return [...new Set(hintsToRetry(run, run.id))];
  const shortest = SHORTEST_TO_JUDGE_SECONDS * (tasks?.length ?? 1);
  // A completed run has a reason only if a process of it was killed.
  const hadKill = (tasks ?? [run]).some(({ reason }) => reason);
  return usage && usage.elapsedSeconds >= shortest && !hadKill ? hintsToAskForLess(run, usage) : [];
}

/**
 * A hint for each way in which the run, its tasks or its jobs have failed.
 * A fix to the code is for the whole pipeline, `topId`. More memory or time is only for the job that lacked it.
 */
function hintsToRetry(run: RunStatus, topId: string): string[] {
  const { id, state, kind, jobs, tasks } = run;
  if (!run.done || state === 'cancelled') return [];
  const what = kind === 'job' && id === topId ? 'it' : 'what did not complete';
  const afterFix = `After a fix to the code, run ${what} again in the same folder: sortie retry ${topId} --sync`;
  if (jobs) return Object.values(jobs).flatMap((job) => hintsToRetry(job, topId));

  const usagesIf = (...states: RunState[]) =>
    (tasks?.filter(({ pruned }) => !pruned) ?? [run])
      .filter((part) => states.includes(part.state))
      .map(({ usage }) => usage);
  const outOfMemory = usagesIf('out_of_memory');
  const timedOut = usagesIf('timeout');
  const hints: string[] = [];
  const isCapped = (resource: 'memory' | 'time', endState: RunState) =>
    (tasks ?? [run]).some((part) => part.state === endState && part.attempts?.at(-1)?.capped?.includes(resource));
  const elsewhere = `sortie retry ${id} --partition NAME`;
  if (isCapped('memory', 'out_of_memory')) {
    hints.push(`Another partition may allow more memory, as \`sortie nodes\` shows: ${elsewhere} --memory SIZE`);
  } else if (outOfMemory.length > 0) {
    const needed = largest(outOfMemory.flatMap((usage) => [usage?.memoryBytes ?? 0, usage?.peakMemoryBytes ?? 0]));
    hints.push(`Ask for more: sortie retry ${id} --memory ${needed ? memoryFlag(needed * 1.5) : 'SIZE'}`);
  }
  if (isCapped('time', 'timeout')) {
    hints.push(`Another partition may allow longer, as \`sortie partitions\` shows: ${elsewhere} --time LIMIT`);
  } else if (timedOut.length > 0) {
    const hadSeconds = largest(timedOut.map((usage) => usage?.timeLimitSeconds ?? usage?.elapsedSeconds ?? 1800));
    const longer = formatDuration(Math.ceil((hadSeconds * 2) / 60) * 60);
    hints.push(`Give it longer: sortie retry ${id} --time ${longer}. Or add retry.on: [timeout] and checkpoint.`);
  }
  if (usagesIf('preempted', 'node_failed').length > 0) {
    hints.push(`Run it again in the same folder: sortie retry ${id}. With retry in the job, that happens by itself.`);
  }
  if (usagesIf('failed').length > 0) hints.push(afterFix);
  return hints;
}

const largest = (numbers: readonly number[]) => numbers.reduce((most, number) => Math.max(most, number), 0);

/** For a run that has failed on a shared build that has lost files. */
export function hintToRebuild({ id, name, kind }: RunStatus): string {
  const command = kind === 'allocation' ? `sortie up ${name} --rebuild` : `sortie retry ${id} --rebuild`;
  return `A purge of the file system may have done this. Build it anew: ${command}`;
}

/** Smaller requests start sooner. Only what the job itself asked for is questioned. */
function hintsToAskForLess({ job = {}, nodes, kind }: RunStatus, usage: Usage): string[] {
  const { cpus = 0, memoryBytes = 0, timeLimitSeconds = 0, peakMemoryBytes, elapsedSeconds, gpuPercent } = usage;
  const busyCpus = usage.cpuSeconds / elapsedSeconds;
  const hints: string[] = [];
  const isMeasured = !usage.partial;
  if (isMeasured && typeof job.cpus === 'number' && job.cpus > 1 && busyCpus < cpus / 3) {
    const fewer = Math.max(1, Math.ceil((job.cpus * busyCpus * 1.25) / cpus));
    hints.push(`It kept ${busyCpus.toFixed(1)} of ${cpus} CPUs busy: --cpus ${fewer} would do.`);
  }
  // One figure does not suit tasks that each have their own.
  const isFixed = (value: unknown) => Boolean(value) && !hasPlaceholder(value);
  if (
    isMeasured &&
    isFixed(job.memory) &&
    peakMemoryBytes > 0 &&
    memoryBytes > 512 * MIB &&
    peakMemoryBytes < memoryBytes / 3
  ) {
    const where = nodes.length > 1 && kind === 'job' ? ' a node' : '';
    const used = `${formatBytes(peakMemoryBytes)} of ${formatBytes(memoryBytes)}${where}`;
    hints.push(`It used ${used}: --memory ${memoryFlag(peakMemoryBytes * 1.5)} would do.`);
  }
  if (isFixed(job.time) && timeLimitSeconds > 1800 && elapsedSeconds < timeLimitSeconds / 4) {
    const shorter = formatDuration(Math.ceil((elapsedSeconds * 2) / 600) * 600);
    hints.push(
      `It took ${formatDuration(elapsedSeconds)} of ${formatDuration(timeLimitSeconds)}: --time ${shorter} would start sooner.`,
    );
  }
  if (gpuPercent !== undefined && gpuPercent < 20 && elapsedSeconds >= 300) {
    hints.push(`Its GPUs were busy ${gpuPercent}% of the time: check the data loading, or ask for fewer.`);
  }
  return hints;
}

const memoryFlag = (bytes: number) =>
  bytes > 1024 * MIB ? `${Math.ceil(bytes / (1024 * MIB))}G` : `${Math.ceil(bytes / (128 * MIB)) * 128}M`;

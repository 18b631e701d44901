// One run in detail.
import type { RunStatus, TaskStatus, Usage, Worker } from '../../client/types.js';
import { formatBytes } from '../../spec/units.js';
import { type Colors, oneLine, withoutEscapes } from '../terminal.js';
import { taskProgress } from './progress.js';
import {
  ago,
  clockTime,
  count,
  elapsed,
  parameters,
  roughly,
  secondsUntil,
  someOf,
  stateColor,
  stateWord,
  tally,
  waitingFor,
} from './words.js';

const MOST_TASKS = 20;
type Field = [label: string, text: string | false | null | undefined];

/** What `status` shows. */
export function describeRun(run: RunStatus, colors: Colors): string[] {
  const when = (time: string | null) => time && `${clockTime(time)} (${ago(time)})`;
  const slurm = run.slurmIds.length ? `, Slurm job ${someOf(run.slurmIds, 5)}` : '';
  const fields: Field[] = [
    ['Why', run.state === 'pending' ? waitingFor(run) : run.reason],
    ['Failed', failedRank(run)],
    ['Tasks', run.counts && (run.done ? tally(run.counts).text : taskProgress(run.counts))],
    ['Name', !run.id.startsWith(`${run.name}-`) && run.name],
    ['Cluster', run.cluster + slurm],
    ['Inside', run.allocation],
    ['Pipeline', run.pipeline],
    ['Experiment', run.experiment],
    ['Key', run.key],
    ['Attempt', run.attempt > 1 && `${run.attempt}`],
    ['Nodes', run.hosts?.map(({ host, address }) => `${host} (${address})`).join(', ') || someOf(run.nodes, 16)],
    ...Object.entries(run.groups ?? {}).map(([name, workers]): Field => ['Group', `${name}: ${addresses(workers)}`]),
    ['Submitted', when(run.submittedAt)],
    ['Started', when(run.startedAt)],
    ['Ended', when(run.endedAt)],
    ['Time left', !run.done && run.expiresAt && roughly(secondsUntil(run.expiresAt))],
    ['Idle limit', !run.done && run.idleSeconds !== undefined && (run.idleSeconds ? roughly(run.idleSeconds) : 'none')],
    ...usageFields(run.usage),
    ['Commit', run.git?.commit && `${run.git.commit.slice(0, 10)}${run.git.dirty ? ', with uncommitted changes' : ''}`],
    ['Folder', run.directory],
  ];
  return [headline(run, colors), ...aligned(fields, colors), ...sections(run, colors, true)];
}

/** The last lines of a run that was followed or waited for. */
export function describeEnd(run: RunStatus, colors: Colors, { lastLines = true } = {}): string[] {
  const tasks: Field = ['Tasks', run.counts && tally(run.counts).text];
  if (run.state === 'completed') return [headline(run, colors), ...aligned([tasks], colors)];
  const fields: Field[] = [['Why', run.reason], ['Failed', failedRank(run)], tasks, ...usageFields(run.usage)];
  return [headline(run, colors), ...aligned(fields, colors), ...sections(run, colors, lastLines)];
}

export const addresses = (workers: Worker[]): string =>
  workers.map(({ host, port }) => (port === null ? host : `${host}:${port}`)).join(', ');

export function headline(run: RunStatus, colors: Colors): string {
  const time = elapsed(run);
  const words = [
    colors.bold(oneLine(run.id)),
    stateColor(run.state, colors)(stateWord(run.state)),
    time && `${run.done ? (run.state === 'completed' ? 'in' : 'after') : 'for'} ${time}`,
    run.done && run.exitCode && run.state === 'failed' && `(exit code ${run.exitCode})`,
    run.stale && colors.yellow('(last known: Slurm does not answer)'),
  ];
  return words.filter(Boolean).join(' ');
}

function aligned(fields: Field[], colors: Colors): string[] {
  const shown = fields.filter(([, text]) => text);
  const width = Math.max(...shown.map(([label]) => label.length));
  return shown.map(([label, text]) => `  ${colors.dim(label.padEnd(width))}  ${oneLine(`${text}`)}`);
}

function sections(run: RunStatus, colors: Colors, withLastLines: boolean): string[] {
  const section = (title: string, lines: string[] = []) =>
    lines.length ? ['', colors.bold(title), ...lines.map((line) => `  ${line}`)] : [];
  // A progress bar redraws its line: only its last state means anything.
  const lastState = (line: string) => withoutEscapes(line.split('\r').findLast(Boolean) ?? '');
  return [
    ...section('Jobs', jobLines(run.jobs ?? {}, colors)),
    ...section('Failed tasks', failedTasks(run.tasks ?? [], colors)),
    ...section('Last lines', withLastLines ? run.lastLines?.map(lastState) : []),
    ...section('Next', run.hints?.map(oneLine)),
  ];
}

function failedRank({ failure, nodes, reason }: RunStatus): string | undefined {
  if (failure && reason?.includes(`on ${failure.node}`)) return undefined;
  if (!failure || (!failure.group && !failure.rank && nodes.length < 2)) return undefined;
  return `rank ${failure.rank}${failure.group ? ` of ${failure.group}` : ''} on ${failure.node}`;
}

function usageFields(usage: Usage | undefined): Field[] {
  if (!usage) return [];
  const { cpuSeconds, elapsedSeconds, cpus, peakMemoryBytes, timeLimitSeconds, gpuPercent, peakGpuMemoryBytes } = usage;
  const share = (used: number, held: number) => `(${Math.round((100 * used) / held)}%)`;
  const peak = (used: number, held: number | undefined) =>
    `${formatBytes(used)} at peak${held ? `, of ${formatBytes(held)} ${share(used, held)}` : ''}`;
  const held = cpus && elapsedSeconds ? ` on ${count(cpus, 'CPU')} ${share(cpuSeconds, cpus * elapsedSeconds)}` : '';
  return [
    [
      'Time',
      !!timeLimitSeconds &&
        `${roughly(elapsedSeconds)} of ${roughly(timeLimitSeconds)} ${share(elapsedSeconds, timeLimitSeconds)}`,
    ],
    ['CPU time', (cpuSeconds >= 1 || elapsedSeconds >= 10) && roughly(cpuSeconds) + held],
    ['Memory', peakMemoryBytes > 0 && peak(peakMemoryBytes, usage.memoryBytes)],
    ['GPU', gpuPercent !== undefined && `${Math.round(gpuPercent)}% busy`],
    ['GPU memory', peakGpuMemoryBytes !== undefined && peak(peakGpuMemoryBytes, usage.gpuMemoryBytes)],
  ];
}

function jobLines(jobs: Record<string, RunStatus>, colors: Colors): string[] {
  const widest = (text: (name: string, job: RunStatus) => string) =>
    Math.max(...Object.entries(jobs).map(([name, job]) => text(name, job).length));
  const [names, ids, states] = [widest((name) => name), widest((_, job) => job.id), widest((_, job) => job.state)];
  return Object.entries(jobs).map(([name, job]) => {
    const why = job.state === 'completed' ? '' : job.reason;
    const rest = oneLine([elapsed(job), job.counts ? tally(job.counts).text : why].filter(Boolean).join('  '));
    const state = stateColor(job.state, colors)(stateWord(job.state).padEnd(states));
    return `${oneLine(name).padEnd(names)}  ${oneLine(job.id).padEnd(ids)}  ${state}  ${rest}`.trimEnd();
  });
}

function failedTasks(tasks: TaskStatus[], colors: Colors): string[] {
  const failed = tasks.filter(({ state }) => !/^(completed|running|pending|suspended|cancelled)$/.test(state));
  const shown = failed.slice(0, MOST_TASKS);
  const digits = `${shown.at(-1)?.index}`.length;
  const lines = shown.map(({ index, params, state, exitCode }) => {
    const end = state === 'failed' && exitCode ? `exit code ${exitCode}` : stateWord(state);
    return [`${index}`.padStart(digits), oneLine(parameters(params)), colors.red(end)].filter(Boolean).join('  ');
  });
  const more = failed.length - shown.length;
  return more ? [...lines, `and ${more} more; \`sortie results\` lists all`] : lines;
}

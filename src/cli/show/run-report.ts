// One run in detail: a headline, labelled fields, and sections such as the log's last lines.
import type { RunStatus, TaskStatus, Worker } from '../../state/types.js';
import type { Colors } from '../colors.js';
import { oneLine, withoutEscapes } from '../escapes.js';
import { describeChildren, failedChildLines } from './children.js';
import { describeCommits } from './commits.js';
import { alignFields, type Field } from './fields.js';
import { taskProgress } from './progress.js';
import { attemptLines, describeResources, taskResourceLines } from './resources.js';
import { describeWait, stateColor, stateWord, tally } from './states.js';
import { ago, clockTime, elapsed, shortDuration, timeUntil } from './time.js';
import { usageFields } from './usage.js';
import { count, describeParameters, shortList } from './words.js';

const MAX_FAILED_TASKS = 20;
const MAX_COMMAND_LINES = 30;

/** What `status` shows. `task` is given when the status is that of one task. */
export function describeRun(run: RunStatus, colors: Colors, task?: number | string): string[] {
  const when = (time: string | null) => time && `${clockTime(time)} (${ago(time)})`;
  const slurm = run.slurmIds.length ? `, Slurm job ${shortList(run.slurmIds, 5)}` : '';
  const resources = task === undefined ? undefined : run.tasks?.[0]?.resources;
  const fields: Field[] = [
    ['Why', run.state === 'pending' ? describeWait(run) : run.reason],
    ['Failed', failedRank(run)],
    ['Tasks', task === undefined && run.counts && (run.done ? tally(run.counts).text : taskProgress(run.counts))],
    ['Workers', describePacking(run)],
    ['Children', describeChildren(run)],
    ['Name', !run.id.startsWith(`${run.name}-`) && run.name],
    ['Command', commandLines(run).length === 1 && run.command],
    ['Cluster', run.cluster + slurm],
    ['Inside', run.allocation],
    ['Pipeline', run.pipeline],
    ['Experiment', run.experiment],
    ['Note', run.note],
    ['Keep', run.keep && 'yes: `sortie rm` leaves it alone'],
    ['Key', run.key],
    ['Params', describeParameters(run.job?.params ?? {})],
    ['Samples', run.job?.samples !== undefined && `${run.job.samples}, drawn with --sample-seed ${run.job.sampleSeed}`],
    ['Asked for', resources && describeResources(resources)],
    ['Attempt', run.attempt > 1 && `${run.attempt}`],
    ['Nodes', run.hosts?.map(({ host, address }) => `${host} (${address})`).join(', ') || shortList(run.nodes, 16)],
    ...Object.entries(run.groups ?? {}).map(
      ([name, workers]): Field => ['Group', `${name}: ${describeWorkers(workers)}`],
    ),
    ['Submitted', when(run.submittedAt)],
    ['Started', when(run.startedAt)],
    ['Ended', when(run.endedAt)],
    ['Time left', !run.done && run.expiresAt && timeUntil(run.expiresAt)],
    ['Idle limit', describeIdleLimit(run)],
    ...usageFields(run.usage),
    ['From', run.from],
    ...describeCommits(run).map((text): Field => ['Commit', text]),
    ...Object.entries(run.links ?? {}).map(
      ([name, { run, path }]): Field => ['Link', `${name} -> ${path === '.' ? run : `${run}/${path}`}`],
    ),
    ['Folder', run.directory],
  ];
  const longCommand = commandLines(run).length > 1 ? titled('Command', commandLines(run), colors) : [];
  const rest = sections(run, colors, true, task);
  return [headline(run, colors, task), ...alignFields(fields, colors), ...longCommand, ...rest];
}

function commandLines({ command }: RunStatus): string[] {
  const lines = command ? withoutEscapes(command).split('\n') : [];
  if (lines.length <= MAX_COMMAND_LINES + 1) return lines;
  return [...lines.slice(0, MAX_COMMAND_LINES), `and ${lines.length - MAX_COMMAND_LINES} more lines; --json has all`];
}

const titled = (title: string, lines: string[], colors: Colors): string[] =>
  lines.length ? ['', colors.bold(title), ...lines.map((line) => `  ${line}`)] : [];

function describePacking({ packing, done }: RunStatus): string | undefined {
  if (!packing) return undefined;
  const size = `at most ${packing.workers}, of ${count(packing.slots, 'slot')} each`;
  return done ? size : `${packing.running} running; ${size}`;
}

/** What is shown at the end of a run that was followed or waited for. */
export function describeEnd(
  run: RunStatus,
  colors: Colors,
  { lastLines = true, task, children }: { lastLines?: boolean; task?: number | string; children?: boolean } = {},
): string[] {
  const tasks: Field = ['Tasks', task === undefined && run.counts && tally(run.counts).text];
  const ofChildren: Field = ['Children', children && describeChildren(run)];
  if (run.state === 'completed') {
    const failed = titled('Failed children', children ? failedChildLines(run) : [], colors);
    return [headline(run, colors, task), ...alignFields([['Note', run.reason], tasks, ofChildren], colors), ...failed];
  }
  const fields: Field[] = [
    ['Why', run.reason],
    ['Failed', failedRank(run)],
    tasks,
    ofChildren,
    ...usageFields(run.usage),
  ];
  return [headline(run, colors, task), ...alignFields(fields, colors), ...sections(run, colors, lastLines, task)];
}

export const describeWorkers = (workers: Worker[]): string =>
  workers.map(({ host, port }) => (port === null ? host : `${host}:${port}`)).join(', ');

function headline(run: RunStatus, colors: Colors, task: number | string | undefined): string {
  const time = elapsed(run);
  const words = [
    colors.bold(oneLine(run.id)),
    task !== undefined && `task ${task}`,
    stateColor(run.state, colors)(stateWord(run.state)),
    time && `${wordBeforeTime(run)} ${time}`,
    run.state === 'failed' && run.done && run.exitCode && `(exit code ${run.exitCode})`,
    run.stale && colors.yellow('(last known: Slurm does not answer)'),
  ];
  return words.filter(Boolean).join(' ');
}

/** `running for 5m`, `completed in 5m` or `failed after 5m`. */
function wordBeforeTime({ done, state }: RunStatus): string {
  if (!done) return 'for';
  return state === 'completed' ? 'in' : 'after';
}

function describeIdleLimit({ done, idleSeconds }: RunStatus): string | undefined {
  if (done || idleSeconds === undefined) return undefined;
  return idleSeconds ? shortDuration(idleSeconds) : 'none';
}

function sections(run: RunStatus, colors: Colors, withLastLines: boolean, task: number | string | undefined): string[] {
  const section = (title: string, lines: string[] = []) => titled(title, lines, colors);
  // A progress bar redraws its line: only its last state means anything.
  const lastState = (line: string) => withoutEscapes(line.split('\r').findLast(Boolean) ?? '');
  return [
    ...section('Jobs', jobLines(run.jobs ?? {}, colors)),
    ...section('Attempts', attemptLines(run.attempts)),
    ...section('Resources', task === undefined ? taskResourceLines(run.tasks) : []),
    ...section('Failed tasks', failedTasks(run.tasks ?? [], colors)),
    ...section('Failed children', failedChildLines(run)),
    ...section('Last lines', withLastLines ? run.lastLines?.map(lastState) : []),
    ...section('Next', run.hints?.map(oneLine)),
  ];
}

/** The rank that failed first. It is left out when the reason names its node, or there was no other rank to blame. */
function failedRank({ failure, nodes, reason }: RunStatus): string | undefined {
  if (!failure) return undefined;
  const { group, rank, node } = failure;
  if (reason?.includes(`on ${node}`)) return undefined;
  if (!group && !rank && nodes.length < 2) return undefined;
  return group ? `rank ${rank} of ${group} on ${node}` : `rank ${rank} on ${node}`;
}

/** A line for each job of a pipeline. */
function jobLines(jobs: Record<string, RunStatus>, colors: Colors): string[] {
  const widest = (texts: string[]) => Math.max(...texts.map(({ length }) => length));
  const nameWidth = widest(Object.keys(jobs));
  const idWidth = widest(Object.values(jobs).map(({ id }) => id));
  const stateWidth = widest(Object.values(jobs).map(({ state }) => state));
  return Object.entries(jobs).map(([name, job]) => {
    const reason = job.state === 'completed' ? '' : job.reason;
    const details = [elapsed(job), job.counts ? tally(job.counts).text : reason].filter(Boolean);
    const cells = [
      oneLine(name).padEnd(nameWidth),
      oneLine(job.id).padEnd(idWidth),
      stateColor(job.state, colors)(stateWord(job.state).padEnd(stateWidth)),
      oneLine(details.join('  ')),
    ];
    return cells.join('  ').trimEnd();
  });
}

function failedTasks(tasks: TaskStatus[], colors: Colors): string[] {
  const notFailures = ['completed', 'running', 'pending', 'suspended', 'cancelled'];
  const failed = tasks.filter(({ state, pruned }) => !pruned && !notFailures.includes(state));
  const shown = failed.slice(0, MAX_FAILED_TASKS);
  const indexWidth = `${shown.at(-1)?.index}`.length;
  const lines = shown.map(({ index, params, state, exitCode }) => {
    const ending = state === 'failed' && exitCode ? `exit code ${exitCode}` : stateWord(state);
    const cells = [`${index}`.padStart(indexWidth), oneLine(describeParameters(params)), colors.red(ending)];
    return cells.filter(Boolean).join('  ');
  });
  const more = failed.length - shown.length;
  return more > 0 ? [...lines, `and ${more} more; \`sortie results\` lists all`] : lines;
}

import { formatBytes } from '../../spec/units.js';
import type { Plan } from '../../state/types.js';
import { colors } from '../colors.js';
import { oneLine, withoutEscapes } from '../escapes.js';
import { clockTime, timeUntilStart } from './time.js';
import { count, shellWord } from './words.js';

const MAX_FILES_ON_A_TERMINAL = 30;
const MAX_LINE_LENGTH = 1000;

type PlannedRun = Plan['runs'][number];

const indent = (line: string) => `  ${line}`;

/** What `run --dry-run` shows. */
export function describePlan(plan: Plan): string[] {
  return [...plan.runs.flatMap((run) => describePlannedRun(run, plan.cluster)), ...describeFiles(plan)];
}

function describePlannedRun(run: PlannedRun, cluster: string): string[] {
  const { name, kind, tasks, options, script, workers, slots = 1 } = run;
  const size = tasks ? ` of ${count(tasks, 'task')}` : '';
  const packed = workers ? `, in at most ${count(workers, 'worker')} of ${count(slots, 'slot')},` : '';
  return [
    colors.bold(oneLine(`${name}: ${kind}${size}${packed} on ${cluster}`)),
    '',
    colors.bold('Slurm options'),
    ...options.map((option) => indent(oneLine(shellWord(option)))),
    '',
    ...describePartitions(run),
    ...describeArrays(run),
    colors.bold('Script'),
    ...withoutEscapes(script).trimEnd().split('\n').map(indent),
    '',
    ...describeFirstTasks(run),
  ];
}

function describePartitions({ partitions }: PlannedRun): string[] {
  if (!partitions) return [];
  const width = Math.max(...partitions.map(({ name }) => name.length));
  const when = (estimatedStartAt: string | null) => {
    if (!estimatedStartAt) return 'unknown';
    const wait = timeUntilStart({ estimatedStartAt });
    return wait ? `in ~${wait}, at ${clockTime(estimatedStartAt)}` : 'now';
  };
  const lines = partitions.map(({ name, estimatedStartAt }) => `${name.padEnd(width)}  ${when(estimatedStartAt)}`);
  return [colors.bold('Estimated start'), ...lines.map((line) => indent(oneLine(line))), ''];
}

/** A single array is among the options. */
function describeArrays({ arrays = [], options }: PlannedRun): string[] {
  if (arrays.length < 2) return [];
  const [throttle = ''] = options.find((option) => option.startsWith('--array='))?.match(/%\d+$/) ?? [];
  const forAll = options.filter((option) => arrays.every((array) => array.options?.includes(option)));
  const lines = arrays.map(({ indices, offset, parallel, options: own = [] }) => {
    const tasks = indices.replace(/(?<!:\d*)\d+/g, (index) => `${Number(index) + offset}`);
    const words = [
      `--array=${indices}${parallel ? `%${parallel}` : throttle}`,
      ...own.filter((each) => !forAll.includes(each)),
    ];
    return indent(`${words.join(' ')}  for ${/^\d+$/.test(tasks) ? 'task' : 'tasks'} ${tasks}`);
  });
  const what = arrays[0]?.options ? 'which differ in these options' : 'each with these options';
  return [`${colors.bold('Arrays')}: ${arrays.length}, ${what}`, ...lines, ''];
}

function describeFirstTasks({ firstTasks = [], tasks = 0, script }: PlannedRun): string[] {
  // A batch script's own array gives its tasks no values.
  if (!firstTasks.some(({ params }) => Object.keys(params).length > 0)) return [];
  const shorten = (line: string) => (line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}...` : line);
  const lines = firstTasks.flatMap(({ index, params, command }) => {
    const values = Object.entries(params).map(([name, value]) => `${name}=${shellWord(value)}`);
    const isShownAbove = command.includes('\n') && script.includes(command);
    const commands = isShownAbove || !command ? [] : command.split('\n');
    return [`task ${index}: ${values.join(' ')}`, ...commands.map(indent)];
  });
  const more = tasks > firstTasks.length ? [`and ${tasks - firstTasks.length} more`] : [];
  return [colors.bold('Tasks'), ...[...lines, ...more].map((line) => indent(oneLine(shorten(line)))), ''];
}

function describeFiles({ files, uploadBytes }: Plan): string[] {
  const total = formatBytes(files.reduce((sum, { size }) => sum + size, 0));
  const heading = `${colors.bold('Files')}: ${files.length}, ${total} in all, ${formatBytes(uploadBytes)} to upload`;
  if (!process.stdout.isTTY || files.length <= MAX_FILES_ON_A_TERMINAL) return [heading, ...files.map(fileLine)];

  const largest = files.toSorted((a, b) => b.size - a.size).slice(0, MAX_FILES_ON_A_TERMINAL);
  const rest = `and ${files.length - largest.length} smaller ones; to list all, pipe the output or add --json`;
  return [heading, ...largest.map(fileLine), indent(rest)];
}

export const fileLine = ({ path, size }: { path: string; size: number }): string =>
  `${formatBytes(size).padStart(9)}  ${oneLine(path)}`;

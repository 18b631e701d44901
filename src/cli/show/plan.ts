import { formatBytes } from '../../spec/units.js';
import type { Plan } from '../../state/types.js';
import { colors } from '../colors.js';
import { oneLine, withoutEscapes } from '../escapes.js';
import { count, shellWord } from './words.js';

const MAX_FILES_ON_A_TERMINAL = 30;

const indent = (line: string) => `  ${line}`;

/** What `run --dry-run` shows. */
export function describePlan(plan: Plan): string[] {
  return [...plan.runs.flatMap((run) => describePlannedRun(run, plan.cluster)), ...describeFiles(plan)];
}

function describePlannedRun({ name, kind, tasks, options, script }: Plan['runs'][number], cluster: string): string[] {
  const size = tasks ? ` of ${count(tasks, 'task')}` : '';
  return [
    colors.bold(oneLine(`${name}: ${kind}${size} on ${cluster}`)),
    '',
    colors.bold('Slurm options'),
    ...options.map((option) => indent(oneLine(shellWord(option)))),
    '',
    colors.bold('Script'),
    ...withoutEscapes(script).trimEnd().split('\n').map(indent),
    '',
  ];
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

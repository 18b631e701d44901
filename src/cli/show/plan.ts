import type { Plan } from '../../client/types.js';
import { formatBytes } from '../../spec/units.js';
import { colors, oneLine, withoutEscapes } from '../terminal.js';
import { count, shellWord } from './words.js';

const MOST_FILES_ON_A_TERMINAL = 30;

export function describePlan({ cluster, runs, files, uploadBytes }: Plan): string[] {
  const indented = (line: string) => `  ${line}`;
  const jobs = runs.flatMap(({ name, kind, tasks, options, script }) => [
    colors.bold(oneLine(`${name}: ${kind}${tasks ? ` of ${count(tasks, 'task')}` : ''} on ${cluster}`)),
    '',
    colors.bold('Slurm options'),
    ...options.map((option) => indented(oneLine(shellWord(option)))),
    '',
    colors.bold('Script'),
    ...withoutEscapes(script).trimEnd().split('\n').map(indented),
    '',
  ]);
  const total = formatBytes(files.reduce((sum, { size }) => sum + size, 0));
  const isLong = process.stdout.isTTY && files.length > MOST_FILES_ON_A_TERMINAL;
  const shown = isLong ? files.toSorted((a, b) => b.size - a.size).slice(0, MOST_FILES_ON_A_TERMINAL) : files;
  return [
    ...jobs,
    `${colors.bold('Files')}: ${files.length}, ${total} in all, ${formatBytes(uploadBytes)} to upload`,
    ...shown.map(fileLine),
    ...(isLong ? [indented(`and ${files.length - shown.length} smaller ones; a pipe or --json lists all`)] : []),
  ];
}

export const fileLine = ({ path, size }: { path: string; size: number }): string =>
  `${formatBytes(size).padStart(9)}  ${oneLine(path)}`;

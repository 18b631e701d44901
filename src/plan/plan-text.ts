import { SortieError } from '../errors.js';

type Value = string | number | boolean | undefined;
export type PlanLines = [string, Value | readonly Value[]][];

/** The text that remote/common/plan.sh loads. A list repeats its key; `false` and absent values are left out. */
export function planText(lines: PlanLines): string {
  return lines
    .flatMap(([key, values]) =>
      [values]
        .flat()
        .filter((value) => value !== undefined && value !== false)
        .map((value) => `${key} ${value === true ? 1 : escapeText(String(value))}\n`),
    )
    .join('');
}

/** One line with no tab, which bash's `printf %b` turns back into the text. */
export function escapeText(text: string): string {
  if (text.includes('\0')) {
    throw new SortieError('invalid_job', 'The job holds a NUL character, which no argument or variable can carry.', {
      hint: 'Ship binary data as a file.',
    });
  }
  return text.replace(/[\\\n\t]/g, (found) => (found === '\n' ? '\\n' : found === '\t' ? '\\t' : '\\\\'));
}

export const unescapeText = (text: string): string =>
  text.replace(/\\(.)/g, (_, found) => (found === 'n' ? '\n' : found === 't' ? '\t' : found));

/** The `params` file: a task's number and its `NAME=VALUE`s, between tabs. */
export function paramsText(tasks: readonly number[], names: readonly string[], rows: readonly string[][]): string {
  const line = (task: number, at: number) =>
    [task, ...names.map((name, column) => `${name}=${escapeText(rows[at]?.[column] ?? '')}`)].join('\t');
  return `${tasks.map(line).join('\n')}\n`;
}

export function parseParams(lines: readonly string[]): Map<number, Record<string, string>> {
  const pair = (field: string) => [
    field.slice(0, field.indexOf('=')),
    unescapeText(field.slice(field.indexOf('=') + 1)),
  ];
  return new Map(
    lines.map((line) => {
      const [task, ...fields] = line.split('\t');
      return [Number(task), Object.fromEntries(fields.map(pair))];
    }),
  );
}

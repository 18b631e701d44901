// A sweep's `params` file: one line for each task, with its number and its `NAME=VALUE`s between tabs.
import { escapeText, unescapeText } from '../protocol/plan.js';

/** Joining the lines in batches lets their pieces be freed early, which halves the memory for a large sweep. */
const LINES_IN_A_BATCH = 1000;

export function paramsText(tasks: readonly number[], names: readonly string[], rows: readonly string[][]): string {
  const lineOf = (task: number, row: readonly string[] = []) =>
    `${task}${names.map((name, column) => `\t${name}=${escapeText(row[column] ?? '')}`).join('')}\n`;
  const batches: string[] = [];
  for (let first = 0; first < tasks.length; first += LINES_IN_A_BATCH) {
    const lines = tasks.slice(first, first + LINES_IN_A_BATCH).map((task, at) => lineOf(task, rows[first + at]));
    batches.push(lines.join(''));
  }
  return batches.join('');
}

/** Each task's values, by its number. */
export function parseParams(lines: readonly string[]): Map<number, Record<string, string>> {
  const params = new Map<number, Record<string, string>>();
  for (const line of lines) {
    const [task, ...fields] = line.split('\t');
    params.set(Number(task), Object.fromEntries(fields.map(parseField)));
  }
  return params;
}

function parseField(field: string): [name: string, value: string] {
  const equals = field.indexOf('=');
  return [field.slice(0, equals), unescapeText(field.slice(equals + 1))];
}

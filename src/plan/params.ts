// A sweep's `params` file: one line for each task, with its number and its `NAME=VALUE`s between tabs.
import { escapeText, unescapeText } from '../protocol/plan.js';

export function paramsText(tasks: readonly number[], names: readonly string[], rows: readonly string[][]): string {
  const lines = tasks.map((task, row) => {
    const fields = names.map((name, column) => `${name}=${escapeText(rows[row]?.[column] ?? '')}`);
    return [task, ...fields].join('\t');
  });
  return `${lines.join('\n')}\n`;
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

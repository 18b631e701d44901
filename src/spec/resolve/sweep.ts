import { checkExists } from '../local-paths.js';
import type { SweepSpec } from '../resolved.js';
import type { Job } from '../types.js';
import type { SourceLocation } from '../validation/source-location.js';
import { emptySweep, fromRows } from '../validation/sweep-rows.js';
import { checkTaskCount } from '../validation/task-count.js';

/** Every task's values. In a grid, the last name changes fastest. */
export async function expandSweep(sweep: NonNullable<Job['sweep']>, where: SourceLocation): Promise<SweepSpec> {
  if (typeof sweep === 'string') {
    checkExists(sweep, where, 'file');
    return (await import('../text/sweep-table.js')).readSweepTable(sweep);
  }
  if (Array.isArray(sweep)) return fromRows(sweep, where, (index) => where.at(index));
  const axes = Object.entries(sweep as Record<string, string[]>);
  if (!axes.length) throw emptySweep(where);
  checkTaskCount(
    axes.reduce((tasks, [, values]) => tasks * values.length, 1),
    where,
  );
  let rows: string[][] = [[]];
  for (const [, values] of axes) rows = rows.flatMap((row) => values.map((value) => [...row, value]));
  return { names: axes.map(([name]) => name), rows };
}

/** `{name}` is filled in only in a list of words. In bash text, that would splice the user's values into code. */
export function checkPlaceholders(command: unknown, names: string[], where: SourceLocation): void {
  if (typeof command !== 'string') return;
  const code = command.replace(/^\s*#.*$/gm, '');
  const name = names.find((each) => new RegExp(`(?<!\\$)\\{${each}\\}`).test(code));
  if (name) {
    const hint = `Write "$${name}": sweep values are environment variables. Or give run as a list of words.`;
    throw where.error(`{${name}} is not filled in bash text.`, hint);
  }
}

import { checkExists } from './local-paths.js';
import type { Spot } from './origin.js';
import type { SweepSpec } from './resolved.js';
import type { Job } from './types.js';
import { checkTaskCount } from './values.js';

/** Every task's values. In a grid, the last name changes fastest. */
export async function expandSweep(sweep: NonNullable<Job['sweep']>, spot: Spot): Promise<SweepSpec> {
  if (typeof sweep === 'string') {
    checkExists(sweep, spot, 'file');
    return (await import('./sweep-table.js')).readSweepTable(sweep);
  }
  if (Array.isArray(sweep)) return fromRows(sweep, spot, (index) => spot.at(index));
  const axes = Object.entries(sweep as Record<string, string[]>);
  if (!axes.length) throw emptySweep(spot);
  checkTaskCount(
    axes.reduce((tasks, [, values]) => tasks * values.length, 1),
    spot,
  );
  let rows: string[][] = [[]];
  for (const [, values] of axes) rows = rows.flatMap((row) => values.map((value) => [...row, value]));
  return { names: axes.map(([name]) => name), rows };
}

export function fromRows(rows: Record<string, string>[], spot: Spot, rowSpot: (index: number) => Spot): SweepSpec {
  checkTaskCount(rows.length, spot);
  const names = Object.keys(rows[0] ?? {});
  if (!names.length) throw emptySweep(spot);
  const values = rows.map((row, index) => {
    const missing = names.find((name) => !Object.hasOwn(row, name));
    const extra = Object.keys(row).find((name) => !names.includes(name));
    if (missing || extra) {
      const message = missing ? `lacks ${missing}, which the first row has` : `has ${extra}, which the first row lacks`;
      throw rowSpot(index).error(`This row ${message}.`, 'Give every row the same names.');
    }
    return names.map((name) => row[name] ?? '');
  });
  return { names, rows: values };
}

export const emptySweep = (spot: Spot): Error =>
  spot.error('The sweep has no tasks.', 'Give it at least one row of values.');

/** `{name}` is filled in words only. In bash text it would stay as it is, or have to be spliced into code. */
export function checkPlaceholders(command: unknown, names: string[], spot: Spot): void {
  if (typeof command !== 'string') return;
  const code = command.replace(/^\s*#.*$/gm, '');
  const name = names.find((each) => new RegExp(`(?<!\\$)\\{${each}\\}`).test(code));
  if (name) {
    const hint = `Write "$${name}": sweep values are environment variables. Or give run as a list of words.`;
    throw spot.error(`{${name}} is not filled in bash text.`, hint);
  }
}

import type { SweepSpec } from '../resolved.js';
import { checkVariablesDiffer } from '../sweep/names.js';
import type { SourceLocation } from './source-location.js';
import { checkTaskCount } from './task-count.js';

/** A sweep from rows that must all have the same names. */
export function fromRows(
  rows: Record<string, string>[],
  where: SourceLocation,
  rowLocation: (index: number) => SourceLocation,
): SweepSpec {
  checkTaskCount(rows.length, where);
  const names = Object.keys(rows[0] ?? {});
  if (!names.length) throw emptySweep(where);
  checkVariablesDiffer(names, rowLocation(0));
  const known = new Set(names);
  const values = rows.map((row, index) => {
    const missing = names.find((name) => !Object.hasOwn(row, name));
    const extra = Object.keys(row).find((name) => !known.has(name));
    if (missing || extra) {
      const message = missing ? `lacks ${missing}, which the first row has` : `has ${extra}, which the first row lacks`;
      throw rowLocation(index).error(`This row ${message}.`, 'Give every row the same names.');
    }
    return names.map((name) => row[name] ?? '');
  });
  return { names, rows: values };
}

export const emptySweep = (where: SourceLocation): Error =>
  where.error('The sweep has no tasks.', 'Give it at least one row of values.');

/** The location of a line of a table's file, or of the whole file. */
export type LocateLine = (line?: number) => SourceLocation;

// Shapes that several keys share.

import { parseDuration } from '../units.js';
import { line, parsedBy } from '../validation/scalars.js';
import { named, refine } from '../validation/shape.js';
import type { SourceLocation } from '../validation/source-location.js';
import { quoted } from '../validation/source-location.js';

/** A bound for counts that have no natural one. */
export const MAX_COUNT = 1_000_000;

export const duration = named(
  'Duration',
  'A duration with a unit: `90s`, `1h30m`, `2d`.',
  parsedBy(parseDuration, { type: 'string' }),
);

/** The name of a partition, account, feature or the like, or several with commas between. */
export const slurmName = refine(line, (value, where) => {
  const names = value.replace(/, +/g, ',');
  if (!/\s/.test(names)) return names;
  throw where.error(`${quoted(value)} holds a space, which no such name in Slurm does.`, 'Check the name.');
});

/** The name of a group or of a pipeline's job. These end up in variables and ids. */
export function partName(name: string, where: SourceLocation): string {
  if (/^[A-Za-z0-9][\w.-]{0,63}$/.test(name)) return name;
  throw where.keyError(`${quoted(name)} cannot be a name here.`, 'Use up to 64 letters, digits, -, _ and dots.');
}

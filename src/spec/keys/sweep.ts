// The keys that make a job a sweep of many tasks.

import { lenientList, list, map } from '../validation/collections.js';
import { mapValues } from '../validation/plain-data.js';
import { integer, line, scalar } from '../validation/scalars.js';
import { either, refine } from '../validation/shape.js';
import { sweepName } from '../validation/variable-names.js';
import { MAX_COUNT } from './common-shapes.js';
import { jobKey } from './declaration.js';
import { flagError, pairs } from './flag-values.js';

const axis = refine(lenientList(scalar), (values, where) => {
  if (values.length > 1 || values[0]) return values;
  throw where.error('This axis is empty, so the sweep has no tasks.', 'Give it values, or leave it out.');
});

export const SWEEP_KEYS = {
  /** resolve/sweep.ts expands it into tasks. */
  sweep: jobKey({
    help: 'The values of the tasks: a grid, a list of rows, or a CSV, TSV or JSONL file.',
    shape: either({ scalar: line, map: map(axis, sweepName), list: list(map(scalar, sweepName)) }),
    flags: [
      { usage: '--sweep <name=v1,v2>', help: 'one axis of a grid of tasks', parseAll: gridFromFlags },
      { usage: '--sweep-file <file>', help: 'a CSV, TSV or JSONL table with a row for each task' },
    ],
    merge: 'entries',
    mapLocalPaths: (sweep, absolute) => (typeof sweep === 'string' ? absolute(sweep) : sweep),
    belongsToCommand: true,
    mistakenNames: ['array', 'matrix'],
  }),

  parallel: jobKey({
    help: 'How many tasks of a sweep may run at once.',
    shape: integer(1, MAX_COUNT),
    flags: [{ usage: '--parallel <count>' }],
    belongsToCommand: true,
  }),
};

function gridFromFlags(texts: string[], flag: string): Record<string, string[]> {
  const axes = pairs(texts, flag, 'NAME=V1,V2');
  if (Object.keys(axes).length < texts.length)
    throw flagError('--sweep names an axis twice.', 'Write NAME=V1,V2 once.');
  return mapValues(axes, (values) => values.split(','));
}

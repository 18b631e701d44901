// The keys that make a job a sweep of many tasks.

import { axisFromFlag, mayBeNotation, refuseSplitCall } from '../sweep/axis.js';
import { isIdentifier, sweepName } from '../sweep/names.js';
import { list, map } from '../validation/collections.js';
import { mapValues, YamlNull } from '../validation/plain-data.js';
import { integer, line, scalar } from '../validation/scalars.js';
import type { Shape } from '../validation/shape.js';
import { either, refine } from '../validation/shape.js';
import { objectOrigin, quoted, SourceLocation } from '../validation/source-location.js';
import { MAX_TASKS } from '../validation/task-count.js';
import { MAX_COUNT } from './common-shapes.js';
import { jobKey } from './declaration.js';
import { flagError, pairs } from './flag-values.js';

/** A list as one value. It reaches the job in Hydra's notation: `[8,8]`. */
const listValue: Shape<string> = {
  schema: { type: 'array' },
  type: 'readonly Scalar[]',
  read(items, where) {
    const texts = (items as unknown[]).map((item, index) => {
      if (Array.isArray(item)) return listValue.read(item, where.at(index));
      const text = scalar.read(item, where.at(index));
      return /^[\w./+:@%$*?|-]+$/.test(text) ? text : `"${text.replace(/(\\*)("|$)/g, escapeQuote)}"`;
    });
    return `[${texts.join(',')}]`;
  },
};

const escapeQuote = (_: string, slashes: string, quote: string) => `${slashes}${slashes}${quote && '\\"'}`;

const axis = refine(either({ scalar, list: list(either({ scalar, list: listValue })) }), (given, where) => {
  const values = [given].flat();
  if (values.length < 2 && !values[0]) {
    throw where.error('This axis is empty, so the sweep has no tasks.', 'Give it values, or leave it out.');
  }
  if (typeof given !== 'string') return values;
  refuseSplitCall(values, where);
  return mayBeNotation(given) ? given : values;
});

/** To YAML, `{lr:0.1}` and the `5G` of `{size: 1,5G}` are names without a value. */
const cell: Shape<string> = {
  ...scalar,
  read(value, where) {
    const name = String(where.path.at(-1));
    if (!(value instanceof YamlNull) || value.text || isIdentifier(name)) return scalar.read(value, where);
    const hint =
      'Write a colon and a space before a value, and put a value with a comma in quotes. An empty one is "".';
    throw where.keyError(`${quoted(name)} has no value.`, hint);
  },
};

export const SWEEP_KEYS = {
  /** resolve/sweep.ts expands it into tasks. */
  sweep: jobKey({
    help: 'The values of the tasks: a grid, a list of rows, or a CSV, TSV or JSONL file.',
    shape: either({ scalar: line, map: map(axis, sweepName), list: list(map(cell, sweepName)) }),
    flags: [
      {
        usage: '--sweep <name=v1,v2>',
        help: 'one axis of a grid of tasks: values, range(a,b), uniform(a,b) or loguniform(a,b)',
        parseAll: gridFromFlags,
      },
      { usage: '--sweep-file <file>', help: 'a CSV, TSV or JSONL table with a row for each task' },
    ],
    merge: 'entries',
    mapLocalPaths: (sweep, absolute) => (typeof sweep === 'string' ? absolute(sweep) : sweep),
    belongsToCommand: true,
    mistakenNames: ['array', 'matrix'],
  }),

  samples: jobKey({
    help: 'Draw this many points of the sweep at random, instead of running all.',
    shape: integer(1, MAX_TASKS),
    flags: [{ usage: '--samples <count>' }],
    belongsToCommand: true,
    mistakenNames: ['numSamples', 'trials', 'nTrials'],
  }),

  sampleSeed: jobKey({
    help: 'Repeat the draw that had this seed. Without it, sortie chooses a seed and records it.',
    shape: integer(0, Number.MAX_SAFE_INTEGER),
    flags: [{ usage: '--sample-seed <seed>' }],
    belongsToCommand: true,
  }),

  parallel: jobKey({
    help: 'How many tasks of a sweep may run at once.',
    shape: integer(1, MAX_COUNT),
    flags: [{ usage: '--parallel <count>' }],
    belongsToCommand: true,
  }),
};

function gridFromFlags(texts: string[], flag: string): Record<string, string | string[]> {
  const axes = pairs(texts, flag, 'NAME=V1,V2');
  if (Object.keys(axes).length < texts.length)
    throw flagError('--sweep names an axis twice.', 'Write NAME=V1,V2 once.');
  return mapValues(axes, (text, name) =>
    axisFromFlag(text, new SourceLocation(objectOrigin('usage', `${flag} ${name}`))),
  );
}

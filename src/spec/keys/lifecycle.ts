// The keys for when a job starts, and when it starts again.

import { conditions } from '../../protocol/dependencies.js';
import type { Condition, RetryCause } from '../job-types.js';
import { parseDuration, parseSignal } from '../units.js';
import { lenientList, object, oneOrMore } from '../validation/collections.js';
import { choice, integer, line } from '../validation/scalars.js';
import { either, named, refine } from '../validation/shape.js';
import { quoted } from '../validation/source-location.js';
import { duration } from './common-shapes.js';
import { jobKey } from './declaration.js';
import { commaSeparated, pairs } from './flag-values.js';

const MAX_ATTEMPTS = 10_000;
const MAX_FACTOR = 100;

/** What makes each resource grow. */
const GROWS_AFTER = { memory: 'out_of_memory', time: 'timeout' } as const;

/** Each factor is above 1. */
type Growth = { memory?: number; time?: number };

const condition = named(
  'Condition',
  'How a run must end for the one that waits for it to start.',
  choice(...conditions),
);

const dependency = named(
  'After',
  'A run to wait for. Without `on`, it must succeed.',
  either({ scalar: line, map: object({ ref: line, on: condition }, { required: ['ref'] }) }),
);

const retryCause = named(
  'RetryCause',
  'Why an attempt ended. A number is an exit code.',
  integer(1, 255, 'preempted', 'node_failed', 'timeout', 'out_of_memory', 'failed'),
);

const catchableSignal = refine(line, (value, where) => {
  const name = where.parse(() => parseSignal(value));
  if (name !== 'KILL' && name !== 'STOP') return name;
  throw where.error(`No program can catch ${name}.`, 'Use a signal such as USR1, USR2 or TERM.');
});

const factor = refine(
  { ...line, type: 'number', schema: { type: 'number', minimum: 1, maximum: MAX_FACTOR } },
  (text, where) => {
    // The cluster side counts in percent.
    if (/^\d+(\.\d{1,2})?$/.test(text) && Number(text) >= 1 && Number(text) <= MAX_FACTOR) return Number(text);
    const hint = 'Write 2 to double it with each attempt, or 1.5 to add half.';
    throw where.error(`Expected a factor from 1 to ${MAX_FACTOR} with up to two decimals, not ${quoted(text)}.`, hint);
  },
);

export const LIFECYCLE_KEYS = {
  after: jobKey({
    help: 'Runs to wait for.',
    shape: oneOrMore(dependency),
    default: [],
    flags: [
      {
        usage: '--after <ref[:on]>',
        help: 'wait for a run; on is success (default), failure, end or each',
        parseAll: (texts) => commaSeparated(texts).map(dependencyFromFlag),
      },
    ],
    resolve: (dependencies): { ref: string; on: Condition }[] =>
      dependencies.map((each) =>
        typeof each === 'string' ? { ref: each, on: 'success' } : { on: 'success', ...each },
      ),
    belongsToCommand: true,
    sbatchOptions: { scriptOnly: ['dependency'] },
    mistakenNames: ['dependency', 'depends_on', 'needs'],
  }),

  retry: jobKey({
    help: 'When to run the job again. A number is the most attempts, counting the first.',
    shape: either({
      scalar: integer(1, MAX_ATTEMPTS),
      map: object({
        attempts: integer(1, MAX_ATTEMPTS),
        on: lenientList(retryCause),
        signal: catchableSignal,
        warn: duration,
        grow: object({ memory: factor, time: factor }, { hints: { mem: 'Did you mean memory?' } }),
      }),
    }),
    flags: [
      { usage: '--retry <attempts>', help: 'the most attempts, counting the first' },
      {
        usage: '--retry-on <causes>',
        help: 'preempted, node_failed, timeout, out_of_memory, failed, or exit codes',
        field: 'on',
        parseAll: commaSeparated,
      },
      {
        usage: '--retry-grow <name=factor>',
        help: 'multiply memory after out_of_memory, or time after timeout: memory=2,time=1.5',
        field: 'grow',
        parseAll: (texts, flag) => pairs(commaSeparated(texts), flag, 'NAME=FACTOR'),
      },
    ],
    merge: 'entries',
    shortFormOf: 'attempts',
    resolve(retry) {
      const stated = typeof retry === 'number' ? { attempts: retry } : retry;
      const { attempts = 3, on = ['preempted', 'node_failed'], signal = 'USR2', warn = '90s' } = stated;
      const growing = (['memory', 'time'] as const).filter((name) => (stated.grow?.[name] ?? 1) > 1);
      const grow: Growth = Object.fromEntries(growing.map((name) => [name, stated.grow?.[name]]));
      return {
        attempts,
        on: [...new Set<RetryCause>([...on, ...growing.map((name) => GROWS_AFTER[name])])],
        signal,
        warnSeconds: Math.ceil(parseDuration(warn)),
        ...(growing.length > 0 && { grow }),
      };
    },
    sbatchOptions: { alternative: ['no-requeue'] },
    mistakenNames: ['retries'],
  }),
};

/** `REF` or `REF:CONDITION`. A ref can hold a colon too, as in `CLUSTER:NAME`. */
function dependencyFromFlag(text: string): unknown {
  const [, ref, on] = new RegExp(`^(.+):(${conditions.join('|')})$`).exec(text) ?? [];
  return ref ? { ref, on } : text;
}

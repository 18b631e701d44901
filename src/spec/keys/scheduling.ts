// The keys that tell Slurm how to queue the job as a whole.

import { optionsToSend, sbatchShape } from '../sbatch/option-shape.js';
import { parseDuration, parseTimeLimit } from '../units.js';
import { parsedBy } from '../validation/scalars.js';
import { withType } from '../validation/shape.js';
import { duration, slurmName } from './common-shapes.js';
import { jobKey } from './declaration.js';
import { splitPair } from './flag-values.js';

export const SCHEDULING_KEYS = {
  /** Resolves to `Infinity` for no limit. */
  time: jobKey({
    help: "Time limit: 90m, 1h30m, 2d, or one of Slurm's forms.",
    shape: withType('string | number', parsedBy(parseTimeLimit)),
    flags: [{ usage: '-t, --time <limit>' }],
    resolvedName: 'timeSeconds',
    resolve: (time) => parseTimeLimit(time),
    sbatchOptions: { equivalent: ['time'] },
    mistakenNames: ['walltime', 'timelimit', 'timeout'],
  }),

  account: jobKey({
    help: 'Slurm account.',
    shape: slurmName,
    flags: [{ usage: '-A, --account <name>' }],
    sbatchOptions: { equivalent: ['account'] },
  }),

  qos: jobKey({
    help: 'Slurm quality of service.',
    shape: slurmName,
    flags: [{ usage: '-q, --qos <name>' }],
    sbatchOptions: { equivalent: ['qos'] },
  }),

  startTimeout: jobKey({
    help: 'Cancel the run if it has not started and become ready within this time.',
    shape: duration,
    flags: [{ usage: '--start-timeout <duration>' }],
    resolvedName: 'startTimeoutSeconds',
    resolve: (timeout) => Math.ceil(parseDuration(timeout)),
  }),

  sbatch: jobKey({
    help: 'Any other sbatch option. Give its long name; true stands for an option that takes no value.',
    shape: sbatchShape,
    default: {},
    flags: [{ usage: '--sbatch <option[=value]>', parseAll: sbatchFromFlags }],
    resolve: (options) => optionsToSend(options),
    merge: 'entries',
  }),
};

function sbatchFromFlags(texts: string[], flag: string): Record<string, string | true> {
  const options = texts.map((text) => (text.includes('=') ? splitPair(text, flag, 'OPTION=VALUE') : [text, true]));
  return Object.fromEntries(options);
}

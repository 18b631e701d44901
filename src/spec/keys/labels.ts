// The keys by which a run is found again.

import { map } from '../validation/collections.js';
import { line, scalar, text } from '../validation/scalars.js';
import { refine } from '../validation/shape.js';
import { jobKey } from './declaration.js';
import { pairs } from './flag-values.js';

/** Every listing carries the notes of its runs. */
const LONGEST_NOTE = 4000;

export const nameKey = jobKey({
  help: "The run's name. By default, that of its file or script.",
  shape: line,
  flags: [{ usage: '-J, --name <name>', aliases: ['--job-name <name>'] }],
  wholeRunOnly: true,
  sbatchOptions: { equivalent: ['job-name'] },
  mistakenNames: ['job-name'],
});

export const LABEL_KEYS = {
  experiment: jobKey({
    help: 'A label shared by related runs.',
    shape: line,
    flags: [{ usage: '--experiment <label>' }],
  }),

  note: jobKey({
    help: 'What this run is for, in your own words.',
    shape: refine(text, (value, where) => {
      if (value.length <= LONGEST_NOTE) return value.trim();
      throw where.error(
        `A note has at most ${LONGEST_NOTE} characters, and this one has ${value.length}.`,
        'Shorten it.',
      );
    }),
    flags: [{ usage: '--note <text>' }],
    belongsToCommand: true,
    wholeRunOnly: true,
  }),

  key: jobKey({
    help: 'Submitting this key again returns the same run. Each experiment has its own keys.',
    shape: line,
    flags: [{ usage: '--key <key>' }],
    belongsToCommand: true,
    wholeRunOnly: true,
  }),

  params: jobKey({
    help: 'Values that `sortie results` shows as columns. The job itself does not get them.',
    shape: map(scalar),
    flags: [
      {
        usage: '--param <name=value>',
        help: 'record a value for `sortie results`',
        parseAll: (texts, flag) => pairs(texts, flag, 'NAME=VALUE'),
      },
    ],
    merge: 'entries',
    belongsToCommand: true,
    mistakenNames: ['param', 'parameters'],
  }),
};

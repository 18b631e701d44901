// The keys by which a run is found again.

import { line } from '../validation/scalars.js';
import { jobKey } from './declaration.js';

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

  key: jobKey({
    help: 'Submitting this key again returns the same run. Each experiment has its own keys.',
    shape: line,
    flags: [{ usage: '--key <key>' }],
    belongsToCommand: true,
    wholeRunOnly: true,
  }),
};

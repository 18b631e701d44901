// Validates and normalizes the options under the job key `sbatch`.

import { closest } from '../suggest.js';
import { map } from '../validation/collections.js';
import { mapValues } from '../validation/plain-data.js';
import { scalar } from '../validation/scalars.js';
import { refine } from '../validation/shape.js';
import type { SourceLocation } from '../validation/source-location.js';
import { quoted } from '../validation/source-location.js';
import { COUNT_OPTIONS } from './count-options.js';
import { longOptions, sbatchOptions, shortOption } from './option-table.js';

const LOGS_HINT = 'Read the output with `sortie logs`, or redirect it to a file in `run`.';
const SUBMITS_NOTHING = 'With it, sbatch would submit nothing.';

/** The options that sortie sets itself, each with what the user can do instead. */
export const RESERVED_OPTIONS: Record<string, string> = {
  chdir: 'Use workdir: {remote: PATH}.',
  wait: '`sortie run` waits unless it is given --detach; see also `sortie wait`.',
  wrap: 'Put the command in `run`, or after --.',
  parsable: 'Use --detach, which prints only the run id, or --json.',
  quiet: 'Use --detach, which prints only the run id.',
  'test-only': 'Use --dry-run.',
  export: 'Set variables with `env` or `secrets`.',
  output: LOGS_HINT,
  error: LOGS_HINT,
  'open-mode': "Leave it out: every attempt's log is kept.",
  array: 'Use `sweep`, and `parallel` for the number of tasks at once.',
  external: 'Slurm runs no script for such a job. Submit it with sbatch itself.',
  help: SUBMITS_NOTHING,
  usage: SUBMITS_NOTHING,
  version: SUBMITS_NOTHING,
};

const optionText = refine(scalar, (value, where) => {
  if (/[\n\r]/.test(value)) throw where.error('An sbatch option cannot hold a line break.', 'Write it as one line.');
  return value;
});

/** Options by their full long names. `true` is an option without a value, and `false` takes back a lower layer's. */
export const sbatchShape = refine(map(optionText, readOptionName), (options, where) =>
  mapValues(options, (typed, name) => readOptionValue(name, typed, where.at(name))),
);

/** The options that were not taken back with `false`. */
export function optionsToSend(options: Record<string, string | boolean>): Record<string, string | true> {
  return Object.fromEntries(
    Object.entries(options).flatMap(([name, value]) => (value === false ? [] : [[name, value]])),
  );
}

/** An unknown option may belong to a site's plugin, so it is refused only if it looks like a typo of a known one. */
export function checkOptionSpelling(name: string, where: SourceLocation): void {
  const suggestion = name.length > 4 && closest(name, sbatchOptions().keys(), 2);
  if (suggestion) throw where.keyError(`sbatch has no option --${name}.`, `Did you mean ${suggestion}?`);
}

function readOptionName(typed: string, where: SourceLocation): string {
  const bare = typed.trim().replace(/^--?/, '');
  if (!/^[a-z][\w-]*$/i.test(bare)) {
    throw where.keyError(`${quoted(typed)} is not the name of an sbatch option.`, 'Write it like mail-type: END.');
  }
  const long = bare.toLowerCase().replaceAll('_', '-');
  const [option, other] = bare.length === 1 ? [shortOption(bare)] : longOptions(long);
  if (!option) checkOptionSpelling(long, where);
  return option && !other ? option.name : bare;
}

function readOptionValue(name: string, typed: string, where: SourceLocation): string | boolean {
  const takes = sbatchOptions().get(name)?.value;
  if (takes === 'none') {
    if (/^(false|no|off)$/i.test(typed)) return false;
    if (/^(true|yes|on|)$/i.test(typed)) return true;
    throw where.error(`--${name} takes no value.`, 'Write true.');
  }
  if (/^false$/i.test(typed)) return false;
  // It took no value in older versions of Slurm.
  if (name === 'requeue' && /^(yes|on|no|off)$/i.test(typed)) return /^(yes|on)$/i.test(typed);
  if (!/^(true|)$/i.test(typed)) return typed;
  // A reserved option is refused later, with a better hint.
  if (takes !== 'required' || name in RESERVED_OPTIONS) return true;
  if (COUNT_OPTIONS.includes(name) && typed) return true;
  // A comment may be empty, or the word "true".
  if (name === 'comment') return typed;
  throw where.error(`--${name} needs a value.`, 'See `man sbatch`.');
}

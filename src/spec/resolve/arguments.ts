import { SortieError } from '../../core/errors.js';
import type { Job } from '../job-types.js';

/** The words after `--` are the file's arguments if it can take any, and otherwise the command. */
export function jobFromArguments(
  file: Job | undefined,
  args: readonly string[],
  { file: label, onNote }: { file?: string; onNote?(text: string): void },
): Job {
  const { script, run, jobs } = file ?? {};
  if (script) return { script: { ...script, args: [...(script.args ?? []), ...args] } };
  if (jobs) {
    throw new SortieError('usage', `${label} is a pipeline, which takes no words after --.`, {
      hint: 'Pass values to its jobs with -e NAME=VALUE.',
    });
  }
  if (run === undefined) return { run: args };
  if (typeof run !== 'string') return { run: [...run, ...args] };
  const usesArguments = /\$\{?[@*1-9]/.test(run);
  if (usesArguments) return { run: ['bash', '-e', '-c', run, 'bash', ...args] };
  if (args[0]?.startsWith('-')) {
    throw new SortieError('usage', `The run of ${label} does not use its arguments, so they would be lost.`, {
      hint: 'Put "$@" in it where they belong, or give run as a list of words.',
    });
  }
  onNote?.(`The run of ${label} takes no arguments ("$@"), so the words after -- run in its place.`);
  return { run: args };
}

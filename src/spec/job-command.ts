// A job's command, apart from its other settings.
import { withoutKeys } from './resolve/merge.js';
import type { Job } from './types.js';
import { mapValues } from './validation/plain-data.js';

/** A batch script that runs its arguments. */
export const SCRIPT_FOR_WORDS = '#!/bin/bash\nexec "$@"\n';

export const hasCommand = (job: Job = {}): boolean => Boolean(job.run ?? job.script ?? job.jobs ?? job.groups);

type JobCommand = Pick<Job, 'run' | 'script' | 'groups'>;

/** Its `run`, the text and arguments of its script, and the `run` of each group. Compare two as JSON. */
export function commandOf({ run, script, groups }: Job): JobCommand {
  return {
    run,
    script: script && { text: script.text, args: script.args?.length ? script.args : undefined },
    groups: groups && mapValues(groups, (group) => ({ run: group.run })),
  };
}

export const haveSameCommand = (a: Job, b: Job): boolean =>
  JSON.stringify(commandOf(a)) === JSON.stringify(commandOf(b));

/** The job with the command of `other`. It keeps its groups, and the settings of its script. */
export function withCommandOf(job: Job, other: Job): Job {
  const { run, script, groups = {} } = commandOf(other);
  const changed = {
    ...(script ? withoutKeys(job, ['once', 'ranks']) : job),
    run,
    script: script && { ...job.script, ...script },
    groups: job.groups && mapValues(job.groups, (group, name) => ({ ...group, run: groups[name]?.run })),
  };
  // This drops what is undefined.
  return JSON.parse(JSON.stringify(changed));
}

/** A batch script stays one, so that it keeps its array, its output files and its sbatch options. */
export const withWords = (job: Job, words: readonly string[]): Job =>
  job.script
    ? { ...job, script: { ...job.script, text: SCRIPT_FOR_WORDS, args: [...words] } }
    : { ...job, run: [...words] };

// Records which files a job came from and what they said, so that `--sync` can tell what has changed in them.
import { digest } from '../../plan/ids.js';
import { type JobOrigin, mergeJobs, type UnresolvedJob } from '../../spec/job.js';
import { WHOLE_RUN_KEYS, withoutKeys } from '../../spec/resolve/merge.js';
import type { Job } from '../../spec/types.js';
import { isMap } from '../../spec/validation/plain-data.js';

const DIGEST_LENGTH = 10;

/** `jobName` is given for a job of a pipeline. `secrets` are left out, since a short one can be guessed from its hash. */
export function originOf(source: UnresolvedJob, jobName: string | undefined, secrets: readonly string[]): JobOrigin {
  const stated = partOf(statedInFiles(source), jobName) ?? {};
  return { ...source.origin, stated: Object.fromEntries(digestsOf(stated, secrets)) };
}

export const statedInFiles = ({ files }: UnresolvedJob): Job => files.map(({ job }) => job).reduce(mergeJobs, {});

/** The named job of a pipeline with what it inherits, or without a name the job itself. Undefined if it is not there. */
export function partOf(whole: Job, jobName: string | undefined): Job | undefined {
  if (jobName === undefined) return whole.jobs ? undefined : whole;
  const own = whole.jobs && Object.hasOwn(whole.jobs, jobName) ? whole.jobs[jobName] : undefined;
  return own && mergeJobs(withoutKeys(whole, WHOLE_RUN_KEYS), own);
}

/** A hash of each setting, by a name such as `memory`, `env.SEED` or `groups.trainers.gpus`. */
export function digestsOf(job: Job, secrets: readonly string[]): Map<string, string> {
  const hidden = [...secrets, ...(job.secrets ?? [])].map((name) => `env.${name}`);
  const settings = settingsOf(job, '').filter(([name]) => !hidden.includes(name));
  return new Map(settings.map(([name, value]) => [name, digest(value).slice(0, DIGEST_LENGTH)]));
}

function settingsOf(map: object, prefix: string): [name: string, value: unknown][] {
  return Object.entries(map).flatMap(([key, value]): [string, unknown][] => {
    const name = prefix + key;
    if (value === undefined) return [];
    return isMap(value) && !['sweep', 'workdir', 'image'].includes(name)
      ? settingsOf(value, `${name}.`)
      : [[name, value]];
  });
}

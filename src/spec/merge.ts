import { keyOfOption, withoutGpus } from './sbatch-key.js';
import { isMap } from './shape.js';
import type { Job } from './types.js';

const MAPS = ['sbatch', 'files', 'links', 'env', 'mounts', 'sweep', 'retry', 'setup'];
/** Keys that speak of a pipeline as a whole, and are no defaults for its jobs. */
export const WHOLE_RUN_KEYS = ['name', 'cluster', 'key', 'jobs'] as const;

/** `base` with `changes` on top: maps merge, and everything else replaces. */
export function mergeJobs(base: Job, changes: Job): Job {
  const merged: Record<string, unknown> = { ...withoutRivals(base, changes) };
  if (base.jobs && !changes.jobs) merged.jobs = mapValues(base.jobs, (job) => overrideStated(job, changes));
  for (const [key, value] of Object.entries(changes)) {
    if (value !== undefined) merged[key] = mergeValues(key, merged[key], value);
  }
  return merged;
}

export function without(job: Job, keys: readonly string[]): Job {
  return Object.fromEntries(Object.entries(job).filter(([key]) => !keys.includes(key)));
}

export function mapValues<A, B>(map: Record<string, A>, change: (value: A, key: string) => B): Record<string, B> {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value, key)]));
}

function mergeValues(key: string, lower: unknown, upper: unknown): unknown {
  if (key === 'retry' && lower !== undefined) {
    const long = (retry: unknown) => (isMap(retry) ? retry : { attempts: retry });
    return { ...long(lower), ...long(upper) };
  }
  if (!isMap(lower) || !isMap(upper)) return upper;
  if (key === 'groups' || key === 'jobs') {
    const parts = mapValues(upper, (part, name) => mergeJobs((lower[name] ?? {}) as Job, part as Job));
    return { ...lower, ...parts };
  }
  return MAPS.includes(key) ? { ...lower, ...upper } : upper;
}

/** Drops what `changes` says in another way, so that `--memory` also beats a script's `--mem-per-cpu`. */
function withoutRivals(base: Job, changes: Job): Job {
  const dropped: string[] = [];
  for (const [name, value] of Object.entries(changes.sbatch ?? {})) {
    if (value !== false) dropped.push(keyOfOption(name, value) ?? '');
  }
  if (changes.run) dropped.push('script');
  if (changes.script) dropped.push('run', 'once', 'ranks');
  if (changes.groups) dropped.push('nodes');
  const kept = without(base, dropped);
  if (base.sbatch) {
    const options = Object.entries(base.sbatch).flatMap(([name, value]) => {
      const key = keyOfOption(name, value);
      const otherMemory = key === 'memory' && dropped.includes(key);
      if (!key || (changes[key] === undefined && !otherMemory)) return [[name, value]];
      const rest = name === 'gres' && withoutGpus(String(value));
      return rest ? [[name, rest]] : [];
    });
    kept.sbatch = Object.fromEntries(options);
  }
  if (base.secrets && changes.env) kept.secrets = base.secrets.filter((name) => changes.env?.[name] === undefined);
  return kept;
}

/** A flag beats the file, also where the file speaks of one job of a pipeline. */
function overrideStated(job: Job, changes: Job): Job {
  const unstated = Object.keys(changes).filter((key) => !(key in job));
  return mergeJobs(withoutRivals(job, changes), without(changes, [...unstated, ...WHOLE_RUN_KEYS, 'after', 'run']));
}

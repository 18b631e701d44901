// Merges the layers of a job: cluster defaults, sortie.yaml, the job file and flags. Each key declares how it merges.

import type { BatchScript, Job } from '../job-types.js';
import type { JobKey } from '../keys/declaration.js';
import { longForm } from '../keys/declaration.js';
import { JOB_KEY_LIST, JOB_KEYS, keysWith } from '../keys/index.js';
import { COUNT_OPTIONS, GPU_OPTIONS, RANK_OPTIONS } from '../sbatch/count-options.js';
import { keyOfOption, withoutGpus } from '../sbatch/overlap.js';
import { isMap, mapValues } from '../validation/plain-data.js';

/** Keys that describe a pipeline as a whole, and are not defaults for its jobs. */
export const WHOLE_RUN_KEYS = keysWith('wholeRunOnly');

/** `base` with `changes` on top. */
export function mergeJobs(base: Job, changes: Job): Job {
  const merged: Record<string, unknown> = { ...withoutSuperseded(withOpenCounts(base, changes), changes) };
  if (base.jobs && !changes.jobs) merged.jobs = mapValues(base.jobs, (job) => overridePipelineJob(job, changes));
  for (const [name, value] of Object.entries(changes)) {
    if (value !== undefined) merged[name] = mergeValues(JOB_KEYS[name as keyof Job], merged[name], value);
  }
  return merged;
}

export function withoutKeys(job: Job, keys: readonly string[]): Job {
  return Object.fromEntries(Object.entries(job).filter(([key]) => !keys.includes(key)));
}

/** `key` is undefined for a name that only groups have, and for one that validation has yet to refuse. */
function mergeValues(key: JobKey | undefined, lowerValue: unknown, upperValue: unknown): unknown {
  if (!key?.merge || lowerValue === undefined) return upperValue;
  const lower = longForm(key, lowerValue);
  const upper = longForm(key, upperValue);
  if (!isMap(lower) || !isMap(upper)) return upperValue;
  if (key.merge === 'entries') return { ...lower, ...upper };
  return { ...lower, ...mapValues(upper, (part, name) => mergeJobs((lower[name] ?? {}) as Job, part as Job)) };
}

/**
 * A site may accept only one of sbatch's count options, which is why `base` has it. So where `changes` has other numbers,
 * the option stays, and gets its number from them.
 */
function withOpenCounts(base: Job, changes: Job): Job {
  if (!base.sbatch || base.script) return base;
  const open = { ...base, sbatch: { ...base.sbatch } };
  const states = (names: string[]) => names.some((name) => typeof changes.sbatch?.[name] === 'string');
  const statesGpus = changes.gpus !== undefined || states(GPU_OPTIONS);
  const statesRanks = changes.ranks !== undefined || states(RANK_OPTIONS);
  const statesNodes = changes.nodes !== undefined || changes.groups || changes.script;
  for (const [name, value] of Object.entries(base.sbatch)) {
    if (!COUNT_OPTIONS.includes(name) || value === false) continue;
    const key = GPU_OPTIONS.includes(name) ? 'gpus' : 'ranks';
    if (key === 'gpus' && GPU_OPTIONS.some((other) => changes.sbatch?.[other] && !base.sbatch?.[other])) {
      if (!statesGpus && name !== 'gpus-per-task' && value !== true) open.gpus ??= String(value);
      delete open.sbatch[name];
    } else if (key === 'gpus' ? statesGpus : statesRanks) {
      open.sbatch[name] = true;
    } else if (statesNodes && name === 'ntasks' && String(value) === '1') {
      // Every node needs a task.
      open.sbatch[name] = true;
    } else if (statesNodes && name === 'gpus' && /(^|:)1$/.test(String(value))) {
      open.gpus ??= String(value);
      open.sbatch[name] = true;
    }
  }
  return open;
}

/** Drops from `base` what `changes` says in another way. So `--memory` also overrides a script's `--mem-per-cpu`. */
function withoutSuperseded(base: Job, changes: Job): Job {
  const setByOption = Object.entries(changes.sbatch ?? {})
    .filter(([, value]) => value !== false)
    .flatMap(([name, value]) => keyOfOption(name, value) ?? []);
  const replaced = JOB_KEY_LIST.flatMap(([name, key]) => (changes[name] && key.replaces) || []);
  const kept = withoutKeys(base, [...setByOption, ...replaced]);

  if (base.sbatch) {
    kept.sbatch = {};
    for (const [name, value] of Object.entries(base.sbatch)) {
      const key = keyOfOption(name, value);
      // Slurm takes only one of --mem, --mem-per-cpu and --mem-per-gpu.
      const hasOtherMemoryOption = key === 'memory' && setByOption.includes(key);
      const isSuperseded = key && (changes[key] !== undefined || hasOtherMemoryOption);
      const otherGres = name === 'gres' && withoutGpus(String(value));
      if (!isSuperseded) kept.sbatch[name] = value;
      else if (otherGres) kept.sbatch[name] = otherGres;
    }
  }
  if (base.script && changes.name !== undefined) kept.script &&= withoutJobName(base.script);
  if (base.secrets && changes.env) kept.secrets = base.secrets.filter((name) => changes.env?.[name] === undefined);
  return kept;
}

/** A script's job is named after its file only as long as nothing else names it. */
export const withoutJobName = ({ jobName: _, ...script }: BatchScript): BatchScript => script;

/** A flag overrides the file, also where the file states the key for one job of a pipeline. */
function overridePipelineJob(job: Job, changes: Job): Job {
  // The job inherits these from the top level later.
  const unstated = Object.keys(changes).filter((key) => !(key in job));
  const overrides = withoutKeys(changes, [...unstated, ...WHOLE_RUN_KEYS, 'after', 'run']);
  return mergeJobs(withoutSuperseded(withOpenCounts(job, changes), changes), overrides);
}

// Where an sbatch option and a job key speak of the same thing. Each key declares its options.

import type { Job } from '../job-types.js';
import type { JobKey } from '../keys/declaration.js';
import { JOB_KEY_LIST, JOB_KEYS } from '../keys/index.js';
import type { SourceLocation } from '../validation/source-location.js';
import { COUNT_OPTIONS } from './count-options.js';
import { RESERVED_OPTIONS } from './option-shape.js';

/** The job key that speaks of the same thing as an option. */
export function keyOfOption(name: string, value: unknown): keyof Job | undefined {
  if (name === 'gres' && withoutGpus(String(value)) === value) return undefined;
  // It only says how the key is sent.
  if (value === true && COUNT_OPTIONS.includes(name)) return undefined;
  const hasOption = ({ sbatchOptions = {} }: JobKey) => Object.values(sbatchOptions).flat().includes(name);
  return JOB_KEY_LIST.find(([, key]) => hasOption(key))?.[0];
}

/** The job key that can say all that an option can. */
export function equivalentKey(name: string): keyof Job | undefined {
  return JOB_KEY_LIST.find(([, key]) => key.sbatchOptions?.equivalent?.includes(name))?.[0];
}

/** A value of `--gres` without its GPUs. */
export function withoutGpus(gres: string): string {
  const others = gres.split(',').filter((item) => !/^(gres[:/])?gpu(:|$)/.test(item));
  return others.join(',');
}

/** Refuses the options under `sbatch` that sortie sets itself, or that clash with a key. */
export function checkSbatchOptions(job: Job, where: SourceLocation): void {
  for (const [name, value] of Object.entries(job.sbatch ?? {})) {
    if (value === false) continue;
    const isScriptsExport = name === 'export' && job.script;
    if (Object.hasOwn(RESERVED_OPTIONS, name) && !isScriptsExport) {
      throw where.at(name).keyError(`sortie decides on the sbatch option --${name} itself.`, RESERVED_OPTIONS[name]);
    }

    const key = keyOfOption(name, value);
    if (!key) continue;
    const clash = (hint: string) =>
      where.at(name).keyError(`The sbatch option --${name} clashes with the key ${key}.`, hint);
    if (job[key] !== undefined && job[key] !== false) throw clash('Keep one of the two.');

    const { equivalent = [], scriptOnly = [] } = JOB_KEYS[key].sbatchOptions ?? {};
    // The key cannot say --exclusive=user, but it can say plain --exclusive.
    const keySaysIt = equivalent.includes(name) || (name === 'exclusive' && value === true);
    if (keySaysIt || (scriptOnly.includes(name) && !job.script))
      throw clash(`Use the key ${key}, or the flag --${key}.`);
  }
}

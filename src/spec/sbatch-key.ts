// The job key `sbatch`: how its options are spelt, and which of them belong to sortie or to another key.
import { quoted, type Spot } from './origin.js';
import { longOptions, sbatchOptions, shortOption } from './sbatch-options.js';
import { literal, map, refine } from './shape.js';
import { closest } from './suggest.js';
import type { Job } from './types.js';

const LOGS = 'Read the output with `sortie logs`, or redirect it to a file in `run`.';
export const OWN_OPTIONS: Record<string, string> = {
  chdir: 'Use workdir: {remote: PATH}.',
  wait: '`sortie run` waits unless it is given --detach; see also `sortie wait`.',
  wrap: 'Put the command in `run`, or after --.',
  parsable: 'Use --detach, which prints only the run id, or --json.',
  quiet: 'Use --detach, which prints only the run id.',
  'test-only': 'Use --dry-run.',
  export: 'Set variables with `env` or `secrets`.',
  output: LOGS,
  error: LOGS,
  'open-mode': "Leave it out: every attempt's log is kept.",
  array: 'Use `sweep`, and `parallel` for the number of tasks at once.',
  clusters: 'Add that cluster with `sortie cluster add`, and choose it with `cluster` or --on.',
  ...Object.fromEntries(['help', 'usage', 'version'].map((name) => [name, 'With it, sbatch would submit nothing.'])),
};

/** `same`: the key says all that these can. `near`: a batch script may need them. `rivals`: fine without the key. */
const KEY_OPTIONS: Partial<Record<keyof Job, { same?: string[]; near?: string[]; rivals?: string[] }>> = {
  name: { same: ['job-name'] },
  time: { same: ['time'] },
  partition: { same: ['partition'] },
  account: { same: ['account'] },
  qos: { same: ['qos'] },
  features: { same: ['constraint'] },
  cpus: { same: ['cpus-per-task'], rivals: ['cpus-per-gpu'] },
  memory: { same: ['mem'], rivals: ['mem-per-cpu', 'mem-per-gpu'] },
  nodes: { near: ['nodes'] },
  ranks: { near: ['ntasks', 'ntasks-per-node', 'ntasks-per-gpu'] },
  gpus: { near: ['gres', 'gpus', 'gpus-per-node', 'gpus-per-task', 'gpus-per-socket'] },
  exclusive: { rivals: ['exclusive', 'oversubscribe'] },
  after: { near: ['dependency'] },
  retry: { rivals: ['no-requeue'] },
};

const optionValue = refine(literal, (value, spot) => {
  if (/[\n\r]/.test(value)) throw spot.error('An sbatch option cannot hold a line break.', 'Write it as one line.');
  return value;
});

/** Options by their full long names. `true` is a bare flag, and `false` takes back a lower layer's option. */
export const sbatchShape = refine(map(optionValue, optionName), (options, spot) => {
  const entries = Object.entries(options).map(([name, typed]): [string, string | boolean] => {
    const takes = sbatchOptions().get(name)?.value;
    if (/^false$/i.test(typed) || (takes === 'none' && /^(no|off)$/i.test(typed))) return [name, false];
    if (/^(true|)$/i.test(typed) || (takes === 'none' && /^(yes|on)$/i.test(typed))) {
      if (takes !== 'required' || name in OWN_OPTIONS) return [name, true];
      if (name !== 'comment') throw spot.at(name).error(`--${name} needs a value.`, `See \`man sbatch\`.`);
    }
    if (takes === 'none') throw spot.at(name).error(`--${name} takes no value.`, 'Write true.');
    return [name, typed];
  });
  return Object.fromEntries(entries);
});

function optionName(typed: string, spot: Spot): string {
  const bare = typed.trim().replace(/^--?/, '');
  if (!/^[a-z][\w-]*$/i.test(bare)) {
    throw spot.keyError(`${quoted(typed)} is not the name of an sbatch option.`, 'Write it like mail-type: END.');
  }
  const long = bare.toLowerCase().replaceAll('_', '-');
  const [option, other] = bare.length === 1 ? [shortOption(bare)] : longOptions(long);
  if (!option) checkOptionSpelling(long, spot);
  return option && !other ? option.name : bare;
}

/** An unknown option is passed on, as it may be of a site's plugin, unless it is a slip for a known one. */
export function checkOptionSpelling(name: string, spot: Spot): void {
  const near = name.length > 4 && closest(name, sbatchOptions().keys(), 2);
  if (near) throw spot.keyError(`sbatch has no option --${name}.`, `Did you mean ${near}?`);
}

/** The job key that speaks of the same thing as an option. */
export function keyOfOption(name: string, value: unknown): keyof Job | undefined {
  if (name === 'gres' && withoutGpus(String(value)) === value) return undefined;
  const found = Object.entries(KEY_OPTIONS).find(([, kinds]) => Object.values(kinds).flat().includes(name));
  return found?.[0] as keyof Job | undefined;
}

export function withoutGpus(gres: string): string {
  const others = gres.split(',').filter((item) => !/^(gres[:/])?gpu(:|$)/.test(item));
  return others.join(',');
}

/** The options to send, once none is found to be sortie's own or another key's. */
export function resolveSbatch(job: Job, spot: Spot): Record<string, string | true> {
  const options: Record<string, string | true> = {};
  for (const [name, value] of Object.entries(job.sbatch ?? {})) {
    if (value === false) continue;
    if (Object.hasOwn(OWN_OPTIONS, name) && !(name === 'export' && job.script)) {
      throw spot.at(name).keyError(`sortie decides on the sbatch option --${name} itself.`, OWN_OPTIONS[name]);
    }
    const key = keyOfOption(name, value);
    const { same, near } = (key && KEY_OPTIONS[key]) || {};
    const stated = key && job[key] !== undefined && job[key] !== false;
    const bare = name === 'exclusive' && value === true;
    if (key && (stated || bare || same?.includes(name) || (near?.includes(name) && !job.script))) {
      const hint = stated ? 'Keep one of the two.' : `Use the key ${key}, or the flag --${key}.`;
      throw spot.at(name).keyError(`The sbatch option --${name} clashes with the key ${key}.`, hint);
    }
    options[name] = value === true ? true : String(value);
  }
  return options;
}

import { join, relative } from 'node:path';
import { findProject } from '../local-paths.js';
import { Spot } from '../origin.js';
import { keyOfOption, OWN_OPTIONS } from '../sbatch-key.js';
import type { BatchScript, Job } from '../types.js';
import type { Conversion } from './conversion.js';
import { type Directives, type Line, readDirectives } from './directives.js';

/** They change only what the sbatch command itself prints, or when it returns. */
const COMMAND_ONLY = ['parsable', 'quiet', 'verbose', 'wait'];
const TEXT_KEYS = {
  'job-name': 'name',
  time: 'time',
  partition: 'partition',
  account: 'account',
  qos: 'qos',
  constraint: 'features',
  'cpus-per-task': 'cpus',
} as const;

export function convertScript(text: string, conversion: Conversion): Job {
  const { label } = conversion.file;
  const at = (line: number) => new Spot({ code: 'invalid_job', place: () => `${label}:${line}` });
  conversion.trace(['script'], at(1));
  const lines = text.split('\n').map((each, index) => ({ text: each, spot: at(index + 1) }));
  return scriptJob(text, lines, conversion);
}

/** The job that runs `text` as a batch script, with the directives among `lines`. */
export function scriptJob(text: string, lines: Line[], conversion: Conversion): Job {
  const [first = new Map() as Directives, ...others] = readDirectives(lines, conversion);
  const take = (name: string) => {
    const found = first.get(name);
    first.delete(name);
    if (found) conversion.trace(['script', name], found.spot);
    return found && { ...found, value: String(found.value) };
  };
  const job: Job = {};
  const script: BatchScript = { text, output: take('output')?.value, error: take('error')?.value };
  const array = take('array');
  if (array) {
    const [indices, parallel] = array.value.split('%');
    script.array = indices;
    // To Slurm, %0 is no limit.
    if (parallel && parallel !== '0') job.parallel = asTyped(parallel);
    conversion.trace(['parallel'], array.spot);
  }
  const mode = take('open-mode');
  if (mode && !/^[at]/i.test(mode.value)) throw mode.spot.error('--open-mode is append or truncate.');
  if (mode && /^a/i.test(mode.value)) script.append = true;
  script.input = take('input')?.value;
  const folder = take('chdir');
  if (folder) job.workdir = workdirAt(folder.value, folder.spot, conversion);
  if (others.length) {
    script.components = others.map((options) =>
      Object.fromEntries([...options].map(([name, { value }]) => [name, value])),
    );
  }
  return { ...optionsAsKeys(first, conversion, ['export']), ...job, script };
}

/** Turns sbatch options into job keys where a key says the same. The rest go under `sbatch`. */
export function optionsAsKeys(options: Directives, conversion: Conversion, allowed: string[] = []): Job {
  const job: Record<string, unknown> = {};
  const rest: Record<string, string | true> = {};
  const gpuOptions = [...options].filter(([name, { value }]) => keyOfOption(name, value) === 'gpus');
  for (const [name, { value, spot }] of options) {
    const [key, converted] = asKey(name, value, gpuOptions.length === 1) ?? [];
    conversion.trace(key ? [key] : ['sbatch', name], spot);
    if (key) job[key] = converted;
    else if (COMMAND_ONLY.includes(name)) conversion.note(spot, `Skipped --${name}: it changes nothing in the job.`);
    else if (Object.hasOwn(OWN_OPTIONS, name) && !allowed.includes(name)) {
      conversion.refuse(spot, `sortie cannot honour --${name}.`, OWN_OPTIONS[name] ?? '', { [name]: value });
    } else if (value !== '') rest[name] = value;
  }
  return { ...job, ...(Object.keys(rest).length > 0 && { sbatch: rest }) };
}

function asKey(name: string, value: string | true, onlyGpuOption: boolean): [keyof Job, unknown] | undefined {
  if (value === true) return name === 'exclusive' ? ['exclusive', true] : undefined;
  if (value === '') return undefined;
  if (Object.hasOwn(TEXT_KEYS, name)) return [TEXT_KEYS[name as keyof typeof TEXT_KEYS], value];
  if (name === 'mem') return ['memory', /^\d+$/.test(value) ? `${value}M` : value];
  if (name === 'nodes' && /^\d+$/.test(value)) return ['nodes', value];
  const pattern = { gres: /^gpu:((?:[\w.-]+:)?[1-9]\d*)$/, 'gpus-per-node': /^((?:[\w.-]+:)?[1-9]\d*)$/ }[name];
  const gpus = onlyGpuOption && pattern?.exec?.(value)?.[1];
  return gpus ? ['gpus', gpus] : undefined;
}

function workdirAt(folder: string, spot: Spot, conversion: Conversion): Job['workdir'] {
  const { cwd } = conversion.file;
  conversion.trace(['workdir'], spot);
  if (folder.startsWith('/')) {
    conversion.note(spot, `The script runs in ${folder} on the cluster, so the project is not shipped.`);
    return { remote: folder };
  }
  const { root } = findProject(cwd);
  const start = relative(root, join(cwd, folder));
  return start === relative(root, cwd) ? undefined : { local: relative(cwd, root) || '.', start };
}

/** Text in the place of a number, for the job's own validation to judge. */
const asTyped = (text: string) => text as unknown as number;

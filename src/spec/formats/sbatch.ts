import { basename, dirname, join, relative, resolve } from 'node:path';
import { withSlurmMemoryUnit } from '../keys/resources.js';
import { findProject } from '../local-paths.js';
import { literalPath } from '../resolve/in-place.js';
import { RESERVED_OPTIONS } from '../sbatch/option-shape.js';
import { equivalentKey, keyOfOption } from '../sbatch/overlap.js';
import type { BatchScript, Job } from '../types.js';
import { SourceLocation } from '../validation/source-location.js';
import type { ClusterFile, Conversion } from './conversion.js';
import { type Directives, type Line, readDirectives } from './directives.js';

/** These options change only what the sbatch command itself prints, or when it returns. */
const COMMAND_ONLY = ['parsable', 'quiet', 'verbose', 'wait'];

export function convertScript(text: string, conversion: Conversion): Job {
  const { label } = conversion.file;
  const at = (line: number) => new SourceLocation({ code: 'invalid_job', describe: () => `${label}:${line}` });
  conversion.trace(['script'], at(1));
  const lines = text.split('\n').map((each, index) => ({ text: each, where: at(index + 1) }));
  const job = scriptJob(text, lines, conversion);
  const fileName = basename(conversion.file.path);
  // A pipe has no name worth showing, and Slurm's listings are made of lines.
  if (conversion.file.path.startsWith('/dev/') || /\p{Cc}/u.test(fileName) || !fileName.trim()) return job;
  return { ...job, script: { ...job.script, fileName, ...(job.name === undefined && { jobName: fileName }) } };
}

/** The job that runs `text` as a batch script, with the directives among `lines`. */
export function scriptJob(text: string, lines: Line[], conversion: Conversion): Job & { script: BatchScript } {
  const [first = new Map() as Directives, ...others] = readDirectives(lines, conversion);
  const { job, fields } = optionsOfScript(first, conversion);
  const script: BatchScript = { text, ...fields };
  const { onCluster } = conversion.file;
  if (onCluster) job.workdir ??= workdirBeside(onCluster, '.');
  if (others.length) {
    script.components = others.map((options) =>
      Object.fromEntries([...options].map(([name, { value }]) => [name, value])),
    );
  }
  return { ...job, script };
}

/** What a batch script's options say, as job keys and as fields of `script`. */
export function optionsOfScript(given: Directives, conversion: Conversion): { job: Job; fields: Partial<BatchScript> } {
  const options = new Map(given);
  const take = (name: string) => {
    const found = options.get(name);
    options.delete(name);
    if (found) conversion.trace(['script', name], found.where);
    return found && { ...found, value: String(found.value) };
  };
  const job: Job = {};
  const fields: Partial<BatchScript> = {};
  for (const stream of ['output', 'error', 'input'] as const) {
    const pattern = take(stream);
    if (pattern) fields[stream] = pattern.value;
  }
  const array = take('array');
  if (array) {
    const [indices, parallel] = array.value.split('%');
    fields.array = indices;
    // To Slurm, %0 is no limit.
    if (parallel && parallel !== '0') job.parallel = unvalidatedNumber(parallel);
    conversion.trace(['parallel'], array.where);
  }
  const mode = take('open-mode');
  if (mode && !/^[at]/i.test(mode.value)) throw mode.where.error('--open-mode is append or truncate.');
  if (mode) fields.append = /^a/i.test(mode.value) || undefined;
  const folder = take('chdir');
  if (folder) job.workdir = workdirAt(folder.value, folder.where, conversion);
  return { job: { ...optionsAsKeys(options, conversion, ['export']), ...job }, fields };
}

/** Turns sbatch options into job keys where a key says the same. The rest go under `sbatch`. */
export function optionsAsKeys(options: Directives, conversion: Conversion, allowed: string[] = []): Job {
  const job: Record<string, unknown> = {};
  const rest: Record<string, string | true> = {};
  const gpuOptions = [...options].filter(([name, { value }]) => keyOfOption(name, value) === 'gpus');
  for (const [name, { value, where }] of options) {
    const [key, converted] = asKey(name, value, gpuOptions.length === 1) ?? [];
    conversion.trace(key ? [key] : ['sbatch', name], where);
    if (key) job[key] = converted;
    else if (COMMAND_ONLY.includes(name)) conversion.note(where, `Skipped --${name}: it changes nothing in the job.`);
    else if (Object.hasOwn(RESERVED_OPTIONS, name) && !allowed.includes(name)) {
      conversion.refuse(where, `sortie cannot honour --${name}.`, RESERVED_OPTIONS[name] ?? '', { [name]: value });
    } else if (value !== '') rest[name] = value;
  }
  return { ...job, ...(Object.keys(rest).length > 0 && { sbatch: rest }) };
}

/** The key and value that say the same as an option, if there are any. */
function asKey(name: string, value: string | true, onlyGpuOption: boolean): [keyof Job, unknown] | undefined {
  if (value === true) return name === 'exclusive' ? ['exclusive', true] : undefined;
  if (value === '') return undefined;
  if (name === 'mem') return ['memory', withSlurmMemoryUnit(value)];
  const key = equivalentKey(name);
  if (key) return [key, value];
  if (name === 'nodes' && /^\d+$/.test(value)) return ['nodes', value];
  const pattern = { gres: /^gpu:((?:[\w.-]+:)?[1-9]\d*)$/, 'gpus-per-node': /^((?:[\w.-]+:)?[1-9]\d*)$/ }[name];
  const gpus = onlyGpuOption && pattern?.exec?.(value)?.[1];
  return gpus ? ['gpus', gpus] : undefined;
}

/** The `workdir` that stands for `--chdir`. */
function workdirAt(folder: string, where: SourceLocation, conversion: Conversion): Job['workdir'] {
  const { cwd, onCluster } = conversion.file;
  conversion.trace(['workdir'], where);
  if (onCluster) return workdirBeside(onCluster, folder);
  if (folder.startsWith('/')) {
    conversion.note(where, `The script runs in ${folder} on the cluster, so the project is not shipped.`);
    return { remote: folder };
  }
  const { root } = findProject(cwd);
  const start = relative(root, join(cwd, folder));
  return start === relative(root, cwd) ? undefined : { local: relative(cwd, root) || '.', start };
}

/** A script that lies on the cluster runs as if it had been submitted from its own folder. */
const workdirBeside = ({ path }: ClusterFile, folder: string) => ({
  remote: literalPath(resolve(dirname(path), folder)),
});

/** Passes text as a number. The job's validation then reads it, and reports a bad one. */
const unvalidatedNumber = (text: string) => text as unknown as number;

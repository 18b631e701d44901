// sbatch's command-line options for a batch script. They override the script's directives, as they do under sbatch.
import { SortieError } from '../../core/errors.js';
import { jobShape } from '../keys/index.js';
import { equivalentKey } from '../sbatch/overlap.js';
import type { Job } from '../types.js';
import { SourceLocation } from '../validation/source-location.js';
import { Conversion, type SourceFile } from './conversion.js';
import { type Directives, readOptions } from './directives.js';
import { optionsOfScript } from './sbatch.js';

type Caller = Pick<SourceFile, 'cwd' | 'onCluster' | 'onNote'>;

/** `changes` with what the words say added. `base` is the job that they change, which must have a batch script. */
export function withSbatchArgs(
  changes: Job,
  base: Job,
  words: readonly string[],
  caller: Caller,
): { job: Job; hasArray: boolean } {
  const options = readWords(words);
  const script = changes.script ?? (changes.run ? undefined : base.script);
  if (!script) throw noScriptError(options);

  const conversion = new Conversion({ ...caller, label: 'sbatch', path: '' });
  const { job, fields } = optionsOfScript(options, conversion);
  const [problem] = conversion.problems;
  if (problem) throw problem.error;
  if (Object.keys(fields).length > 0) job.script = { ...script, ...fields };
  jobShape.read(job, new SourceLocation({ ...conversion.origin, code: 'usage' }));

  const twice = Object.keys(job).find((key) => !['sbatch', 'script'].includes(key) && key in changes);
  if (twice) throw new SortieError('usage', `Two flags set ${twice}.`, { hint: 'Keep one of them.' });
  return { job: withTaskCounts({ ...changes, ...job, ...sbatchOf(base, changes, job) }), hasArray: 'array' in fields };
}

function readWords(words: readonly string[]): Directives {
  const lines = words.map((text) => {
    const flag = /^--[^=]*|^-./.exec(text)?.[0] ?? text;
    return { text, where: new SourceLocation({ code: 'usage', describe: () => flag }) };
  });
  const [options = new Map(), second] = readOptions(lines);
  if (!second) return options;
  throw new SortieError('usage', 'Flags change only the first component of a heterogeneous job.', {
    hint: 'State the others in the script.',
  });
}

function sbatchOf(base: Job, changes: Job, fromWords: Job): Pick<Job, 'sbatch'> {
  if (!fromWords.sbatch) return {};
  const sbatch = { ...changes.sbatch, ...fromWords.sbatch };
  // sbatch adds the mail types of its command line to those of the script.
  const [earlier, later] = [base, fromWords].map((job) => job.sbatch?.['mail-type']);
  if (earlier && later && !/none/i.test(`${earlier} ${later}`)) sbatch['mail-type'] = `${earlier},${later}`;
  return { sbatch };
}

/** sortie's --ntasks-per-node sets `ranks`, which cannot stand beside sbatch's -n. sbatch's own option can. */
function withTaskCounts({ ranks, ...job }: Job): Job {
  if (ranks === undefined) return job;
  if (typeof ranks !== 'number' || !job.sbatch?.ntasks) return { ...job, ranks };
  return { ...job, sbatch: { ...job.sbatch, 'ntasks-per-node': String(ranks) } };
}

const KEYS_IN_PLACE: Record<string, string> = {
  array: 'Use --sweep.',
  chdir: 'Use --workdir remote:PATH.',
  dependency: 'Use --after.',
  ntasks: 'Use --nodes and --ranks.',
  nodes: 'Give one number of nodes.',
  wrap: 'Put the command after --.',
  ...Object.fromEntries(['output', 'error', 'input'].map((name) => [name, 'Redirect in the command itself.'])),
};

function noScriptError(options: Directives): SortieError {
  const [name = ''] = options.keys();
  const { value, where } = options.get(name) ?? {};
  const key = equivalentKey(name);
  const asSbatch = `Use --sbatch ${name}${value === true ? '' : '=VALUE'}.`;
  const instead = KEYS_IN_PLACE[name] ?? (key ? `Use --${key}.` : asSbatch);
  const message = `This is sbatch's option --${name}, which is a flag only with a batch script.`;
  return (where as SourceLocation).error(message, `${instead} A command's own options go after --.`);
}

// The command line's job flags, made from the declarations in keys/.

import type { Job } from './job-types.js';
import type { KeyFlag } from './keys/declaration.js';
import { longForm } from './keys/declaration.js';
import { flagError } from './keys/flag-values.js';
import { JOB_KEY_LIST, jobShape } from './keys/index.js';
import type { KeyPath } from './validation/source-location.js';
import { SourceLocation } from './validation/source-location.js';

export interface JobFlag {
  /** In commander's syntax. */
  flags: string;
  description: string;
  /** `jobFromFlags` takes a list of its values. */
  repeatable?: boolean;
  /** When it is not repeatable and is given twice, the last value wins. Otherwise that is an error. */
  lastWins?: boolean;
  /** Another spelling, left out of help. */
  hidden?: boolean;
  /** Values for shell completion to offer. */
  suggestions?: readonly string[];
}

/** Every flag of every key. An alias has an entry of its own. */
const DECLARED = JOB_KEY_LIST.flatMap(([name, key]) =>
  (key.flags ?? []).flatMap((flag) => {
    const aliases = (flag.aliases ?? []).map((usage) => ({ ...flag, usage, hidden: true }));
    return [flag, ...aliases].map((each: KeyFlag) => ({ name, key, flag: each }));
  }),
);

export const JOB_FLAGS: readonly JobFlag[] = DECLARED.map(({ key, flag }) => ({
  flags: flag.usage,
  description: flag.help ?? asFlagHelp(key.help),
  repeatable: flag.parseAll !== undefined,
  lastWins: true,
  hidden: flag.hidden,
  suggestions: flag.field ? undefined : key.shape.words,
}));

/** The job that commander's parsed options describe. Options that are not job flags are ignored. */
export function jobFromFlags(options: Record<string, unknown>): Job {
  const job: Record<string, unknown> = {};
  // By `key` or `key.field`, so that an error can name the flag.
  const setBy = new Map<string, string>();
  for (const { name, key, flag } of DECLARED) {
    const longName = /--[\w-]+/.exec(flag.usage)?.[0] ?? '';
    const texts = [options[optionName(longName)] ?? []].flat().map(String);
    if (!texts.length) continue;

    const target = flag.field ? `${name}.${flag.field}` : name;
    const other = setBy.get(target);
    if (other) throw flagError(`${other} and ${longName} both set ${target}.`, 'Keep one of them.');
    setBy.set(target, longName);

    const value = parseFlag(flag, texts, longName);
    job[name] = flag.field ? { ...(longForm(key, job[name]) as object), [flag.field]: value } : value;
  }
  const describe = ([name, field]: KeyPath) => setBy.get(`${name}.${field}`) ?? setBy.get(`${name}`) ?? '';
  return jobShape.read(job, new SourceLocation({ code: 'usage', describe }));
}

function parseFlag(flag: KeyFlag, texts: string[], longName: string): unknown {
  if (flag.parseAll) return flag.parseAll(texts, longName);
  const last = texts.at(-1) ?? '';
  return flag.parse ? flag.parse(last) : last;
}

/** Commander stores `--start-timeout` as `startTimeout`. */
function optionName(longName: string): string {
  return longName.slice(2).replace(/-(\w)/g, (_, letter) => letter.toUpperCase());
}

/** The first sentence, without its full stop, and in lower case unless it starts with a name such as Slurm or CPUs. */
function asFlagHelp(help: string): string {
  const sentence = help.replace(/\.( .*)?$/, '');
  return /^(Slurm|[A-Z]{2})/.test(sentence) ? sentence : sentence.charAt(0).toLowerCase() + sentence.slice(1);
}

import { plainText } from './phrases.js';

interface Cause {
  cause: string;
  hint: string;
}

const MAX_LINES = 200;
const MAX_LINE_LENGTH = 2000;
export const ENVIRONMENT_HINT = 'Install it in `setup`, and load or activate its environment in `activate`.';

const RECOGNISERS: [RegExp, (found: string) => Cause][] = [
  [
    /(?:Error|Exception): (?:CUDA out of memory\.(?: Tried to allocate ([\d.]+ \w+))?|CUDA error: out of memory)/,
    (size) => ({
      cause: `The GPU ran out of memory${size && ` while allocating ${size}`}.`,
      hint: 'Lower the batch size, or ask for a GPU with more memory; --memory does not change GPU memory.',
    }),
  ],
  [
    /(?:ModuleNotFoundError|ImportError|python[\d.]*): No module named '?([\w.]+)/,
    (name) => ({ cause: `Python could not find the module ${name}.`, hint: ENVIRONMENT_HINT }),
  ],
  [
    /: ([^\s:]+): command not found$|^\S+: (?:line )?\d+: (?:exec: )?([^\s:]+): not found$|execve\(\): (\S+): No such file|^(?:\S*\/)?env: ['‘]?([^\s'’]+)['’]?: No such file/,
    (name) => ({ cause: `The command ${name} was not found.`, hint: `Check its spelling. ${ENVIRONMENT_HINT}` }),
  ],
  [
    /[:\]] Disk quota exceeded|\bEDQUOT: /,
    () => ({
      cause: 'A disk quota was exceeded.',
      hint: 'Free some space (`sortie rm --older-than 30d`), or write to a scratch file system.',
    }),
  ],
  [
    /[:\]] No space left on device|\bENOSPC: no space/,
    () => ({
      cause: 'A disk was full.',
      hint: 'Free some space where the job writes (`sortie rm --older-than 30d`), or write to a scratch file system.',
    }),
  ],
];

const MISSING_FILE =
  /no such file|NotFound|not found|ENOENT|(can['’]?t|cannot|could not|couldn't|unable to|failed to) (open|find|load|read|access|stat)|does not exist|doesn't exist/i;

/** The cause of a failure, if the end of its log states one. */
export function recogniseCause(logTail: string): Cause | undefined {
  for (const line of suspectLines(logTail)) {
    for (const [pattern, describe] of RECOGNISERS) {
      const match = pattern.exec(line);
      if (match) return describe(match.slice(1).find(Boolean) ?? '');
    }
  }
  return undefined;
}

/** What the end of a log may be saying is missing, latest first. Programs word that freely, so most paths are guesses. */
export function findMissing(logTail: string): { paths: string[]; modules: string[] } {
  const paths: string[] = [];
  const modules: string[] = [];
  for (const line of suspectLines(logTail)) {
    const [, module] = /No module named '?([\w.]+)/.exec(line) ?? [];
    const [, name, parent] = /cannot import name '(\w+)' from '([\w.]+)'/.exec(line) ?? [];
    if (module || name) {
      modules.push(module ?? `${parent}.${name}`);
    } else if (MISSING_FILE.test(line)) {
      const quoted = [...line.matchAll(/(?<!\w)['"‘`]([^'"’`]+)['"’`]/g)].map(([, text = '']) => text);
      // As in `cat: data: No such file`. The first field names the program.
      const fields = line.split(': ').slice(1);
      const words = line.split(/[\s,;:=()]+/).map((word) => word.replace(/\.$/, ''));
      paths.push(...quoted, ...fields, ...words.filter((word) => /[./]/.test(word)));
    }
  }
  return { paths, modules };
}

/** The lines that may say why the program ended, latest first. */
function* suspectLines(logTail: string): Generator<string> {
  const lines = logTail.split(/[\r\n]+/).slice(-MAX_LINES);
  for (const raw of lines.reverse()) {
    const line = plainText(raw.slice(0, MAX_LINE_LENGTH));
    // A warning is not the cause: the program went on after it.
    if (/\bwarn(ing)?\b|Warning:/i.test(line)) continue;
    yield line;
    // An exception ended the program, so earlier lines are not the cause. A launcher's exception does not count,
    // because it only reports that a child failed.
    if (/^(\[rank\d+\]: )?[\w.]*(Error|Exception)(:|$)/.test(line) && !/ChildFailed|CalledProcess/.test(line)) return;
  }
}

// sbatch's own options on sortie's command line. They are set apart before parsing, and src/spec reads them.
import type { Option } from 'commander';
import { longOptions, shortOption } from '../spec/sbatch/option-table.js';
import { usageError } from './errors.js';

/** Flags that both have, with the values that only sbatch understands. */
const SBATCH_VALUES: Record<string, RegExp> = {
  '--nodes': /^\d+[-,]\d/,
  '--gres': /^(?!gpu(:[^,]+)?$)[\w/-]+([:,]|$)/,
  '--exclusive': /./,
};

/** Letters that both have for different things, with the values that show that sbatch's was meant. */
const OTHER_MEANINGS: Record<string, { value: RegExp; name: string }> = {
  '--detach': { value: /^(after[a-z]*:|singleton(,|$))/, name: '--dependency' },
  '--env': { value: /^[^=]*[./%][^=]*$/, name: '--error' },
};

/** `ownOptions` keep their meaning. A word that neither sortie nor sbatch knows stays, for the parser to report. */
export function splitSbatchFlags(
  words: readonly string[],
  ownOptions: readonly Option[],
): { own: string[]; sbatch: string[] } {
  const split = { own: [] as string[], sbatch: [] as string[] };
  for (let at = 0; at < words.length; ) {
    const { side, length } = classify(words[at] as string, words[at + 1], ownOptions);
    split[side].push(...words.slice(at, at + length));
    at += length;
  }
  return split;
}

/** Whose the word is, and whether the next one is its value. */
function classify(word: string, next: string | undefined, ownOptions: readonly Option[]) {
  const [, name, attached] = /^(--[^=]+)(?:=(.*))?$/s.exec(word) ?? /^(-[^-])(.+)?$/s.exec(word) ?? [];
  if (name === undefined || name === '--help' || name === '-h') return { side: 'own', length: 1 } as const;
  const isLong = name.startsWith('--');

  const own = ownOptions.find(({ long, short }) => name === long || name === short);
  if (own) {
    const { long = '', required } = own;
    if (!isLong) refuseOtherMeaning(name, long, attached ?? next ?? '');
    const value = attached ?? (required ? next : undefined);
    const side = value !== undefined && SBATCH_VALUES[long]?.test(value) ? 'sbatch' : 'own';
    return { side, length: required && attached === undefined ? 2 : 1 } as const;
  }

  const [option, another] = isLong ? longOptions(name.slice(2)) : [shortOption(name.slice(1))];
  if (!option || another) return { side: 'own', length: 1 } as const;
  // In a group of letters such as -Hn, the first that takes a value takes the rest.
  const letters = isLong ? [] : [...word.slice(1)].map(shortOption);
  const withValue = letters.findIndex((each) => each?.value !== 'none');
  const takesNext = isLong
    ? option.value === 'required' && attached === undefined
    : withValue === letters.length - 1 && letters.at(-1)?.value === 'required';
  return { side: 'sbatch', length: takesNext ? 2 : 1 } as const;
}

function refuseOtherMeaning(letter: string, long: string, value: string): void {
  const other = OTHER_MEANINGS[long];
  if (!other?.value.test(value)) return;
  throw usageError(
    `In sortie, ${letter} is short for ${long}.`,
    `For sbatch's ${letter}, write ${other.name}=${value}.`,
  );
}

// Looks at how a job uses its sweep's names, and tells the user where a value would not arrive as they seem to expect.

import type { Job } from '../job-types.js';
import type { SweepSpec } from '../resolved.js';
import { closest } from '../suggest.js';
import type { SourceLocation } from '../validation/source-location.js';
import { isIdentifier, variableOf } from './names.js';
import { ALL_VALUES, BRACES } from './placeholders.js';
import { checkWordLength } from './size.js';

/** A long word can hold thousands of braces, and a suggestion for each takes time. */
const MOST_EXAMINED = 100;
const MOST_NOTES = 5;

type Note = (text: string) => void;

export function checkUses(job: Job, sweep: SweepSpec, where: SourceLocation, note: Note): void {
  const { names } = sweep;
  const groups = Object.entries(job.groups ?? {}).map(([name, group]) => ({ ...group, at: where.at('groups', name) }));
  const ownVariables = [job, ...groups].flatMap(({ env }) => Object.keys(env ?? {}));
  const commands = [
    { command: job.run, at: where.at('run') },
    { command: job.script?.args, at: where.at('script', 'args') },
    ...groups.map(({ run, at }) => ({ command: run, at: at.at('run') })),
  ];
  for (const { command = [], at } of commands) {
    if (typeof command !== 'string') for (const word of command) checkWordLength(word, sweep, at);
    const slips =
      typeof command === 'string' ? slipsInText(command, names, ownVariables, at) : slipsInWords(command, names);
    for (const slip of [...new Set(slips)].slice(0, MOST_NOTES)) note(at.describe(slip));
  }

  const variables = new Set(names.map(variableOf));
  for (const name of job.secrets ?? []) {
    if (variables.has(name)) note(where.at('secrets').describe(`${name} is also in the sweep, whose value wins.`));
  }
  for (const [index, { env = {}, at }] of [{ env: job.env, at: where }, ...groups].entries()) {
    const winner = index === 0 ? "The sweep's value wins." : "In this group's variables, the value from env wins.";
    for (const [name, value] of Object.entries(env)) {
      if (variables.has(name)) note(at.at('env', name).describe(`${name} is in both env and the sweep. ${winner}`));
      const used = inBraces(String(value)).find((inside) => names.includes(inside));
      if (used) note(at.at('env', name).describe(`{${used}} is not filled in here, only in the words of the command.`));
    }
  }
}

const inBraces = (text: string): string[] => [
  ...new Set(Array.from(text.matchAll(BRACES), ([, inside = '']) => inside)),
];

function slipsInWords(words: readonly string[], names: string[]): string[] {
  const candidates = words.flatMap((word) =>
    word === ALL_VALUES ? [] : inBraces(word).map((inside) => ({ word, inside })),
  );
  return candidates.slice(0, MOST_EXAMINED).flatMap(({ word, inside }) => {
    if (names.includes(inside)) {
      return word.includes(`{{${inside}}}`) ? `{{${inside}}} keeps its outer braces. Did you mean {${inside}}?` : [];
    }
    if (inside === 'args') return '{args} is filled in only where it is a word by itself.';
    // Python's format specifications, as in {lr:.3f}.
    const meant = similarName(inside.replace(/[:!].*/s, ''), [...names, 'args']);
    const unfilled = `{${inside}} is not a name of the sweep, so it is passed on as it is.`;
    if (meant) return `${unfilled} Did you mean {${meant}}?`;
    // A word with spaces or quotes is probably a program, whose braces are its own.
    const isPlaceholder = /^[A-Za-z_][\w.]{0,80}$/.test(inside) && !/[\s"']/.test(word);
    return isPlaceholder ? `${unfilled} The names are ${names.slice(0, 20).join(', ')}.` : [];
  });
}

/** `{name}` is filled in only in a list of words. In bash text, that would splice the user's values into code. */
function slipsInText(text: string, names: string[], ownVariables: string[], where: SourceLocation): string[] {
  const code = text.replace(/^[ \t]*#.*$/gm, '');
  const advice = (name: string) => {
    const variable = variableOf(name);
    const asWords = 'give run as a list of words.';
    return variable
      ? `Write "$${variable}": sweep values are environment variables. Or ${asWords}`
      : `To use it, ${asWords}`;
  };
  const braced = inBraces(code);
  const name = names.find((each) => braced.includes(each));
  if (name) throw where.error(`{${name}} is not filled in bash text.`, advice(name));

  const slips = braced.slice(0, MOST_EXAMINED).flatMap((inside) => {
    if (inside === 'args') return '{args} is not filled in bash text. Give run as a list of words.';
    const meant = sameButForSpelling(inside, names);
    return meant ? `{${inside}} is not filled in bash text. ${advice(meant)}` : [];
  });
  const variables = names.flatMap((each) => variableOf(each) ?? []);
  const used = new Set(Array.from(code.matchAll(/\$\{?([A-Za-z_][\w.]*\w|[A-Za-z])/g), ([, each = '']) => each));
  for (const typed of [...used].slice(0, MOST_EXAMINED)) {
    const [variable = ''] = typed.split('.');
    const isSet =
      [...variables, ...ownVariables].includes(variable) || new RegExp(`\\b${variable}(=| in\\b)`).test(code);
    if (isSet || /^(PATH|HOME|USER|SHELL|PWD|RANK|SECONDS|RANDOM|LANG|UID|HOSTNAME|TMPDIR|WORLD_SIZE)$/.test(variable))
      continue;
    const meant = sameButForSpelling(typed, variables) ?? sameButForSpelling(variable, variables);
    if (meant) slips.push(`The sweep sets no $${typed}. Did you mean $${meant}?`);
  }
  return slips;
}

const lettersOf = (name: string) => name.toLowerCase().replace(/[\s._-]/g, '');

const sameButForSpelling = (typed: string, names: string[]) =>
  names.find((name) => lettersOf(name) === lettersOf(typed));

function similarName(typed: string, names: string[]): string | undefined {
  // Any short word is one edit away from any other, so there only swapped letters count.
  const swapped = () => names.find((name) => name === [...typed].reverse().join(''));
  const isLong = typed.length > 2 && isIdentifier(lettersOf(typed));
  return sameButForSpelling(typed, names) ?? (isLong ? closest(typed, names) : swapped());
}

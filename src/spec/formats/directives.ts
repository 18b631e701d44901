// Reads #SBATCH lines as sbatch does: it splits them into words, and reads those with getopt.

import { checkOptionSpelling } from '../sbatch/option-shape.js';
import { longOptions, shortOption } from '../sbatch/option-table.js';
import { closest } from '../suggest.js';
import { quoted, type SourceLocation } from '../validation/source-location.js';
import type { Conversion } from './conversion.js';

export interface Line {
  text: string;
  where: SourceLocation;
}
/** Options by their full long names. */
export type Directives = Map<string, { value: string | true; where: SourceLocation }>;

/** One map for each component of the job. */
export function readDirectives(lines: Line[], conversion: Conversion): Directives[] {
  return readOptions(effectiveLines(lines, conversion).flatMap(splitWords));
}

/** The same for the words of a command line. */
export function readOptions(given: readonly Line[]): Directives[] {
  const words = given.toReversed();
  let options: Directives = new Map();
  const components = [options];
  const set = (name: string, value: string | true, where: SourceLocation) => {
    // A later option replaces an earlier one, except that mail types add up.
    const earlier = name === 'mail-type' && options.get(name)?.value;
    options.set(name, { value: earlier ? `${earlier},${value}` : value, where });
  };
  for (let word = words.pop(); word; word = words.pop()) {
    const { text, where } = word;
    const next = (name: string) => {
      const value = words.pop()?.text;
      if (value === undefined) throw where.error(`--${name} needs a value.`, `Write --${name}=VALUE.`);
      return value;
    };
    if (/^(het|pack)job$/i.test(text)) {
      options = new Map();
      components.push(options);
    } else if (/^--[^=]/.test(text)) {
      const [, typed = '', attached] = /^--([^=]+)(?:=(.*))?$/s.exec(text) ?? [];
      const [option, ...others] = longOptions(typed);
      if (option && others.length) {
        const names = [option, ...others].map(({ name }) => `--${name}`).join(', ');
        throw where.error(`--${typed} is short for several options: ${names}.`, 'Write the one you mean in full.');
      }
      if (!option) checkOptionSpelling(typed, where);
      const name = option?.name ?? typed;
      // Whether a plugin's option takes a value shows only in what follows it.
      const takes = option ? option.value === 'required' : /^(?!-|hetjob$)/.test(words.at(-1)?.text ?? '-');
      set(name, attached ?? (takes ? next(name) : true), where);
    } else if (/^-[^-]/.test(text)) {
      for (let rest = text.slice(1); rest; ) {
        const option = shortOption(rest.charAt(0));
        if (!option) throw where.error(`sbatch has no option -${rest.charAt(0)}.`, 'See `man sbatch`.');
        rest = rest.slice(1);
        if (option.value === 'none') set(option.name, true, where);
        else {
          set(option.name, rest || (option.value === 'required' ? next(option.name) : true), where);
          break;
        }
      }
    } else {
      const hint = /^[–—]/.test(text)
        ? 'Retype this dash as - or --.'
        : 'Put a value with spaces in quotes, and no space around =.';
      throw where.error(`${quoted(text)} is not an option of sbatch.`, hint);
    }
  }
  return components;
}

/** The lines that Slurm would read, with a note for each that it would silently ignore. */
function effectiveLines(lines: Line[], conversion: Conversion): Line[] {
  const effective: Line[] = [];
  let inHeader = true;
  for (const line of lines) {
    const { text, where } = line;
    const why = whyIgnored(text, inHeader);
    if (why) conversion.note(where, `Slurm ignores this directive, and so does sortie: ${why}.`);
    else if (text.startsWith('#SBATCH')) effective.push(line);
    else if (inHeader && /^#(PBS|BSUB|SLURM)\s/.test(text)) conversion.note(where, 'Only #SBATCH directives are read.');
    if (/^\s*[^#\s]/.test(text)) inHeader = false;
  }
  for (const line of effective) {
    const words = splitWords(line).map(({ text }) => text);
    const variable = /\$[{(]?\w+[})]?/.exec(words.join(' '))?.[0];
    if (variable) conversion.note(line.where, `Slurm does not fill in ${variable} in a directive: it stays as typed.`);
  }
  return effective;
}

/** For a line that looks like a directive, but is not one to Slurm. */
function whyIgnored(text: string, inHeader: boolean): string | undefined {
  if (text.startsWith('#SBATCH')) return inHeader ? undefined : 'it comes after the first command';
  if (/^\s+#SBATCH/.test(text)) return 'it is indented';
  const word = /^\s*#[!\s]*([A-Za-z]{4,8}):?\s+-/.exec(text)?.[1];
  return word && closest(word, ['SBATCH']) ? 'it does not start with exactly #SBATCH' : undefined;
}

/** Quotes and backslashes work much as in a shell, and # starts a comment. Nothing is expanded. */
function splitWords({ text, where }: Line): Line[] {
  const words: string[] = [];
  let word: string | undefined;
  let quote = '';
  let escaped = false;
  for (const char of text.slice('#SBATCH'.length)) {
    if (escaped) [word, escaped] = [(word ?? '') + char, false];
    else if (char === '\\') escaped = true;
    else if (quote && char === quote) quote = '';
    else if (quote) word += char;
    else if (char === '"' || char === "'") [word, quote] = [word ?? '', char];
    else if (char === '#') break;
    else if (/[“”„]/.test(char)) throw where.error('sbatch does not take curly quotes as quotes.', 'Retype them as ".');
    else if (!/\s/.test(char)) word = (word ?? '') + char;
    else if (word !== undefined) {
      words.push(word);
      word = undefined;
    }
  }
  if (quote) throw where.error(`The quote ${quote} is not closed.`, 'Close it on the same line.');
  return [...words, ...(word === undefined ? [] : [word])].map((each) => ({ text: each, where }));
}

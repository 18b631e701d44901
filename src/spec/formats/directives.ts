// Reads #SBATCH lines by sbatch's own rules: its splitting into words, then getopt.
import { quoted, type Spot } from '../origin.js';
import { checkOptionSpelling } from '../sbatch-key.js';
import { longOptions, shortOption } from '../sbatch-options.js';
import { closest } from '../suggest.js';
import type { Conversion } from './conversion.js';

export interface Line {
  text: string;
  spot: Spot;
}
/** Options by their full long names. */
export type Directives = Map<string, { value: string | true; spot: Spot }>;

/** One map for each component of the job. */
export function readDirectives(lines: Line[], conversion: Conversion): Directives[] {
  const words = effectiveLines(lines, conversion).flatMap(splitWords).reverse();
  let options: Directives = new Map();
  const components = [options];
  const set = (name: string, value: string | true, spot: Spot) => {
    const earlier = name === 'mail-type' && options.get(name)?.value;
    options.set(name, { value: earlier ? `${earlier},${value}` : value, spot });
  };
  for (let word = words.pop(); word; word = words.pop()) {
    const { text, spot } = word;
    const next = (name: string) => {
      const value = words.pop()?.text;
      if (value === undefined) throw spot.error(`--${name} needs a value.`, `Write --${name}=VALUE.`);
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
        throw spot.error(`--${typed} is short for several options: ${names}.`, 'Write the one you mean in full.');
      }
      if (!option) checkOptionSpelling(typed, spot);
      const name = option?.name ?? typed;
      // Whether a plugin's option takes a value shows only in what follows it.
      const takes = option ? option.value === 'required' : /^(?!-|hetjob$)/.test(words.at(-1)?.text ?? '-');
      set(name, attached ?? (takes ? next(name) : true), spot);
    } else if (/^-[^-]/.test(text)) {
      for (let rest = text.slice(1); rest; ) {
        const option = shortOption(rest.charAt(0));
        if (!option) throw spot.error(`sbatch has no option -${rest.charAt(0)}.`, 'See `man sbatch`.');
        rest = rest.slice(1);
        if (option.value === 'none') set(option.name, true, spot);
        else {
          set(option.name, rest || (option.value === 'required' ? next(option.name) : true), spot);
          break;
        }
      }
    } else {
      const hint = /^[–—]/.test(text)
        ? 'Retype this dash as - or --.'
        : 'Put a value with spaces in quotes, and no space around =.';
      throw spot.error(`${quoted(text)} is not an option of sbatch.`, hint);
    }
  }
  return components;
}

/** The lines that Slurm would read, with a note for each that it would pass over in silence. */
function effectiveLines(lines: Line[], conversion: Conversion): Line[] {
  let inHeader = true;
  return lines
    .filter(({ text, spot }) => {
      const ignored = (why: string) =>
        conversion.note(spot, `Slurm ignores this directive, and so does sortie: ${why}.`);
      if (text.startsWith('#SBATCH')) {
        if (!inHeader) ignored('it comes after the first command');
        return inHeader;
      }
      const [, word = ''] = /^\s*#[!\s]*([A-Za-z]{4,8}):?\s+-/.exec(text) ?? [];
      if (/^\s+#SBATCH/.test(text)) ignored('it is indented');
      else if (closest(word, ['SBATCH']) && word) ignored('it does not start with exactly #SBATCH');
      else if (inHeader && /^#(PBS|BSUB|SLURM)\s/.test(text))
        conversion.note(spot, 'Only #SBATCH directives are read.');
      if (/^\s*[^#\s]/.test(text)) inHeader = false;
      return false;
    })
    .map((line) => {
      const variable = /\$[{(]?\w+[})]?/.exec(
        splitWords(line)
          .map(({ text }) => text)
          .join(' '),
      )?.[0];
      if (variable) conversion.note(line.spot, `Slurm does not fill in ${variable} in a directive: it stays as typed.`);
      return line;
    });
}

function splitWords({ text, spot }: Line): Line[] {
  const words: string[] = [];
  let word: string | undefined;
  let quote = '';
  let escaped = false;
  for (const char of `${text.slice('#SBATCH'.length)}`) {
    if (escaped) [word, escaped] = [(word ?? '') + char, false];
    else if (char === '\\') escaped = true;
    else if (quote && char === quote) quote = '';
    else if (quote) word += char;
    else if (char === '"' || char === "'") [word, quote] = [word ?? '', char];
    else if (char === '#') break;
    else if (/[“”„]/.test(char)) throw spot.error('sbatch does not take curly quotes as quotes.', 'Retype them as ".');
    else if (!/\s/.test(char)) word = (word ?? '') + char;
    else if (word !== undefined) {
      words.push(word);
      word = undefined;
    }
  }
  if (quote) throw spot.error(`The quote ${quote} is not closed.`, 'Close it on the same line.');
  return [...words, ...(word === undefined ? [] : [word])].map((each) => ({ text: each, spot }));
}

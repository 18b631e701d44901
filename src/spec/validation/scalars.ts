// The shapes of single values.

import { didYouMean } from '../suggest.js';
import { describeKind, isMap, normalizeWord, YamlNull } from './plain-data.js';
import type { Shape } from './shape.js';
import { named, refine, withType } from './shape.js';
import type { SourceLocation } from './source-location.js';
import { quoted } from './source-location.js';

/** Any text, exactly as typed. A number or a boolean becomes its text. */
export const scalar: Shape<string> = named('Scalar', 'A single value. It reaches the job as text.', {
  schema: { type: ['string', 'number', 'boolean'] },
  type: 'string | number | boolean',
  read(value, where) {
    if (value instanceof YamlNull) return value.text;
    if (typeof value === 'number' || typeof value === 'boolean') return String(value);
    if (typeof value !== 'string') throw notText(value, where);
    if (value.includes('\0')) throw where.error('A NUL character cannot be passed to a program.', 'Remove it.');
    return value;
  },
});

/** Like `scalar`, but the public type asks for a string. */
export const literal = withType('string', scalar);

/** Text that is not empty. */
export const text = refine(literal, (value, where) => {
  if (value.trim() === '') throw where.error('This is empty.', 'Give it a value, or leave it out.');
  return value;
});

/** One line with no control characters, trimmed. */
export const line = refine(text, (value, where) => {
  if (/\p{Cc}/u.test(value.trim())) {
    throw where.error(`${quoted(value)} holds a line break or control character.`, 'Write it as one plain line.');
  }
  return value.trim();
});

export const trueOrFalse: Shape<boolean> = {
  schema: { type: 'boolean' },
  type: 'boolean',
  read(value, where) {
    const typed = line.read(value, where);
    if (/^(true|yes|on)$/i.test(typed)) return true;
    if (/^(false|no|off)$/i.test(typed)) return false;
    throw where.error(`Expected true or false, not ${quoted(typed)}.`);
  },
};

/** A whole number, or one of `words`. */
export function integer<W extends string = never>(min: number, max: number, ...words: W[]): Shape<number | NoInfer<W>> {
  const range = { type: 'integer', minimum: min, maximum: max };
  return {
    schema: words.length ? { anyOf: [range, { enum: words }] } : range,
    type: ['number', ...words.map(literalType)].join(' | '),
    words,
    read(value, where) {
      const typed = line.read(value, where);
      const word = findWord(words, typed);
      if (word) return word;
      // 4.0 is whole. 4.000 is refused, because it may mean four thousand.
      const isWhole = /^\+?\d+(\.0{1,2})?$/.test(typed);
      if (isWhole && Number(typed) >= min && Number(typed) <= max) return Number(typed);
      const expected = [`a whole number from ${min} to ${max}`, ...words].join(', or ');
      throw where.error(`Expected ${expected}, not ${quoted(typed)}.`, didYouMean(typed, words));
    },
  };
}

export function choice<const W extends string>(...words: W[]): Shape<W> {
  return {
    schema: { enum: words },
    type: words.map(literalType).join(' | '),
    words,
    read(value, where) {
      const typed = line.read(value, where);
      const word = findWord(words, typed);
      if (word) return word;
      throw where.error(`${quoted(typed)} is not one of ${words.join(', ')}.`, didYouMean(typed, words));
    },
  };
}

/** Text that `parser` accepts, kept as typed. */
export function parsedBy(parser: (text: string) => unknown, schema = line.schema): Shape<string> {
  return refine({ ...line, schema }, (value, where) => {
    where.parse(() => parser(value));
    return value;
  });
}

function literalType(word: string): string {
  return `'${word}'`;
}

function findWord<W extends string>(words: W[], typed: string): W | undefined {
  return words.find((word) => normalizeWord(word) === normalizeWord(typed));
}

function notText(value: unknown, where: SourceLocation): Error {
  // To YAML, the placeholder {lr} is a map with one key and no value.
  const [only, ...more] = isMap(value) ? Object.entries(value) : [];
  if (only && !more.length && only[1] instanceof YamlNull && /^\w+$/.test(only[0])) {
    return where.error(`YAML reads an unquoted {${only[0]}} as a map.`, `Put it in quotes: "{${only[0]}}".`);
  }
  return where.error(`Expected one value, not ${describeKind(value)}.`, 'If it is meant as text, put it in quotes.');
}

// The small vocabulary in which job and config are defined. Each shape validates, and describes itself as JSON Schema.
import { quoted, type Spot } from './origin.js';
import { closest } from './suggest.js';

export interface Shape<T> {
  read(value: unknown, spot: Spot): T;
  schema: Record<string, unknown>;
}
export type Fields<T> = { [K in keyof T]-?: Shape<NonNullable<T[K]>> };

/** A YAML null, with the way it was typed: to `env`, `~` and `null` are text like any other. */
export class Blank {
  constructor(readonly text: string) {}
}

export const isBlank = (value: unknown): boolean => value === undefined || value === null || value instanceof Blank;
export const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && !isBlank(value) && !Array.isArray(value);
/** Letter case, `-` and `_` do not matter in sortie's own words. */
export const fold = (word: string): string => word.toLowerCase().replace(/[-_\s]/g, '');

/** Any text, exactly as typed. */
export const literal: Shape<string> = {
  schema: { type: ['string', 'number', 'boolean'] },
  read(value, spot) {
    if (value instanceof Blank) return value.text;
    if (typeof value === 'number' || typeof value === 'boolean') return String(value);
    if (typeof value !== 'string') throw notText(value, spot);
    if (value.includes('\0')) throw spot.error('A NUL character cannot be passed to a program.', 'Remove it.');
    return value;
  },
};

export const text = refine(literal, (value, spot) => {
  if (value.trim() === '') throw spot.error('This is empty.', 'Give it a value, or leave it out.');
  return value;
});

/** One line with no control characters. */
export const line = refine(text, (value, spot) => {
  if (/\p{Cc}/u.test(value.trim())) {
    throw spot.error(`${quoted(value)} holds a line break or control character.`, 'Write it as one plain line.');
  }
  return value.trim();
});

export const flag: Shape<boolean> = {
  schema: { type: 'boolean' },
  read(value, spot) {
    const typed = line.read(value, spot);
    if (/^(true|yes|on)$/i.test(typed)) return true;
    if (/^(false|no|off)$/i.test(typed)) return false;
    throw spot.error(`Expected true or false, not ${quoted(typed)}.`);
  },
};

/** A whole number, or one of `words`. */
export function count<W extends string = never>(
  least: number,
  most: number,
  ...words: W[]
): Shape<number | NoInfer<W>> {
  const integer = { type: 'integer', minimum: least, maximum: most };
  return {
    schema: words.length ? { anyOf: [integer, { enum: words }] } : integer,
    read(value, spot) {
      const typed = line.read(value, spot);
      const word = words.find((candidate) => fold(candidate) === fold(typed));
      if (word) return word;
      if (/^\+?\d+(\.0{1,2})?$/.test(typed) && Number(typed) >= least && Number(typed) <= most) return Number(typed);
      const wanted = [`a whole number from ${least} to ${most}`, ...words].join(', or ');
      throw spot.error(`Expected ${wanted}, not ${quoted(typed)}.`, didYouMean(typed, words));
    },
  };
}

export function choice<const W extends string>(...words: W[]): Shape<W> {
  return {
    schema: { enum: words },
    read(value, spot) {
      const typed = line.read(value, spot);
      const word = words.find((candidate) => fold(candidate) === fold(typed));
      if (word) return word;
      throw spot.error(`${quoted(typed)} is not one of ${words.join(', ')}.`, didYouMean(typed, words));
    },
  };
}

export function list<T>(item: Shape<T>): Shape<T[]> {
  return {
    schema: { type: 'array', items: item.schema },
    read(value, spot) {
      if (!Array.isArray(value)) throw spot.error(`Expected a list, not ${kindOf(value)}.`, 'Write it like [a, b].');
      return value.map((each, index) => item.read(each, spot.at(index)));
    },
  };
}

/** A list, where a single item needs no brackets. */
export function oneOrMore<T>(item: Shape<T>): Shape<T[]> {
  return {
    schema: { anyOf: [item.schema, list(item).schema] },
    read: (value, spot) => (Array.isArray(value) ? list(item).read(value, spot) : [item.read(value, spot)]),
  };
}

/** A map whose keys are the user's own. `readKey` checks a key and may respell it. */
export function map<T>(
  item: Shape<T>,
  readKey: (key: string, spot: Spot) => string = line.read,
): Shape<Record<string, T>> {
  return {
    schema: { type: 'object', additionalProperties: item.schema },
    read(value, spot) {
      const result = new Map<string, T>();
      for (const [typed, each] of entriesOf(value, spot)) {
        if (each === undefined) continue;
        const key = readKey(typed, spot.at(typed));
        if (result.has(key)) throw spot.at(typed).keyError(`Duplicate key ${quoted(key)}.`, 'Keep one of them.');
        result.set(key, item.read(each, spot.at(typed)));
      }
      return Object.fromEntries(result);
    },
  };
}

/** A map of known keys. `instead` gives hints for folded keys that people bring from other tools. */
export function object<T>(
  fields: Fields<T>,
  { required = [], instead = {} }: { required?: (keyof T & string)[]; instead?: Record<string, string> } = {},
): Shape<T> {
  const shapes = Object.entries<Shape<unknown>>(fields);
  const names = shapes.map(([name]) => name);
  return {
    schema: {
      type: 'object',
      properties: Object.fromEntries(shapes.map(([name, shape]) => [name, shape.schema])),
      ...(required.length ? { required } : {}),
      patternProperties: { '^(x-|\\.|\\$schema$)': {} },
      additionalProperties: false,
    },
    read(value, spot) {
      const result: Record<string, unknown> = {};
      for (const [typed, each] of entriesOf(value, spot)) {
        // Such keys hold YAML anchors, or speak to editors.
        if (/^(x-|\.|\$schema$)/.test(typed) || each === undefined) continue;
        const [name, shape] = shapes.find(([known]) => fold(known) === fold(typed)) ?? [];
        if (!name || !shape) {
          const hint = Object.hasOwn(instead, fold(typed)) ? instead[fold(typed)] : unknownKeyHint(typed, names);
          throw spot.at(typed).keyError(`Unknown key ${quoted(typed)}.`, hint);
        }
        if (name in result) throw spot.at(typed).keyError(`Duplicate key ${quoted(name)}.`, 'Keep one of them.');
        if (!isBlank(each)) result[name] = shape.read(each, spot.at(typed));
      }
      const missing = required.find((name) => !(name in result));
      if (missing) throw spot.error(`The key ${missing} is missing.`, `The keys here are ${names.join(', ')}.`);
      return result as T;
    },
  };
}

/** A value with a short and a long form, told apart by kind. */
export function either<S = never, L = never, M = never>(forms: {
  scalar?: Shape<S>;
  list?: Shape<L>;
  map?: Shape<M>;
}): Shape<S | L | M> {
  const all = Object.values(forms) as Shape<S | L | M>[];
  return {
    schema: { anyOf: all.map((shape) => shape.schema) },
    read(value, spot) {
      const form = Array.isArray(value) ? forms.list : isMap(value) ? forms.map : forms.scalar;
      return (form ?? (all[0] as Shape<S | L | M>)).read(value, spot);
    },
  };
}

export function refine<A, B>(shape: Shape<A>, check: (value: A, spot: Spot) => B, schema = shape.schema): Shape<B> {
  return { schema, read: (value, spot) => check(shape.read(value, spot), spot) };
}

/** Text that `parser` accepts, kept as typed. */
export function parsedBy(parser: (text: string) => unknown, schema = line.schema): Shape<string> {
  const check = (value: string, spot: Spot) => {
    spot.parse(() => parser(value));
    return value;
  };
  return refine(line, check, schema);
}

export function about<T>(description: string, shape: Shape<T>): Shape<T> {
  return { read: shape.read, schema: { description, ...shape.schema } };
}

export function didYouMean(typed: string, choices: Iterable<string>): string | undefined {
  const near = closest(typed, choices);
  return near && `Did you mean ${near}?`;
}

function unknownKeyHint(typed: string, names: string[]): string {
  if (/^\d+[a-z]*$/i.test(typed)) return 'Inside { }, a decimal comma splits a value in two. Use a decimal point.';
  if (/^\w+[:=]/.test(typed)) return 'Write a colon and a space between a key and its value.';
  return didYouMean(typed, names) ?? `The keys here are ${names.join(', ')}.`;
}

function entriesOf(value: unknown, spot: Spot): [string, unknown][] {
  if (isMap(value)) return Object.entries(value);
  throw spot.error(
    `Expected keys with values, not ${kindOf(value)}.`,
    'Write `key: value`, with a space after the colon.',
  );
}

function notText(value: unknown, spot: Spot): Error {
  const [only, ...more] = isMap(value) ? Object.entries(value) : [];
  if (only && !more.length && only[1] instanceof Blank && /^\w+$/.test(only[0])) {
    return spot.error(`YAML reads an unquoted {${only[0]}} as a map.`, `Put it in quotes: "{${only[0]}}".`);
  }
  return spot.error(`Expected one value, not ${kindOf(value)}.`, 'If it is meant as text, put it in quotes.');
}

function kindOf(value: unknown): string {
  if (isBlank(value)) return 'nothing';
  return Array.isArray(value) ? 'a list' : isMap(value) ? 'a map' : 'a single value';
}

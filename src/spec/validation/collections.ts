// The shapes of lists and maps.

import { didYouMean } from '../suggest.js';
import { describeKind, isBlank, isMap, mapValues, normalizeWord } from './plain-data.js';
import { line } from './scalars.js';
import type { Shape } from './shape.js';
import { withType } from './shape.js';
import type { SourceLocation } from './source-location.js';
import { quoted } from './source-location.js';

/** Keys that hold YAML anchors or speak to editors. Every object may have them. */
const IGNORED_KEY = /^(x-|\.|\$schema$)/;

/** A shape for each field of `T`. With `satisfies`, it keeps a hand-written type and its shape in step. */
export type Fields<T> = { [K in keyof T]-?: Shape<NonNullable<T[K]>> };

type ValueOf<S> = S extends Shape<infer T> ? T : never;
type ObjectOf<F, Required extends keyof F> = { [K in Required]: ValueOf<F[K]> } & {
  [K in Exclude<keyof F, Required>]?: ValueOf<F[K]>;
};

export function list<T>(item: Shape<T>): Shape<T[]> {
  return {
    schema: { type: 'array', items: item.schema },
    type: /^\w+$/.test(item.type) ? `readonly ${item.type}[]` : `readonly (${item.type})[]`,
    read(value, where) {
      if (Array.isArray(value)) return value.map((each, index) => item.read(each, where.at(index)));
      throw where.error(`Expected a list, not ${describeKind(value)}.`, 'Write it like [a, b].');
    },
  };
}

/** A list, where a single item needs no brackets. */
export function oneOrMore<T>(item: Shape<T>): Shape<T[]> {
  const several = list(item);
  return {
    schema: { anyOf: [item.schema, several.schema] },
    type: `${item.type} | ${several.type}`,
    words: item.words,
    read: (value, where) => (Array.isArray(value) ? several.read(value, where) : [item.read(value, where)]),
  };
}

/** Like `oneOrMore`, but the public type asks for a list. */
export function lenientList<T>(item: Shape<T>): Shape<T[]> {
  return withType(list(item).type, oneOrMore(item));
}

/** A map whose keys are the user's own. `readKey` checks a key and may respell it. */
export function map<T>(
  item: Shape<T>,
  readKey: (key: string, where: SourceLocation) => string = line.read,
): Shape<Record<string, T>> {
  return {
    schema: { type: 'object', additionalProperties: item.schema },
    type: `Record<string, ${item.type}>`,
    read(value, where) {
      const result = new Map<string, T>();
      for (const [typed, each] of entriesOf(value, where)) {
        if (each === undefined) continue;
        const key = readKey(typed, where.at(typed));
        if (result.has(key)) throw duplicateKey(key, where.at(typed));
        result.set(key, item.read(each, where.at(typed)));
      }
      return Object.fromEntries(result);
    },
  };
}

/** A map of known keys. `hints` answer unknown keys that people bring from other tools, by their normalized names. */
export function object<F extends Record<string, Shape<unknown>>, Required extends keyof F & string = never>(
  fields: F,
  { required = [], hints = {} }: { required?: Required[]; hints?: Record<string, string> } = {},
): Shape<ObjectOf<F, NoInfer<Required>>> {
  const shapes = Object.entries<Shape<unknown>>(fields);
  const names = shapes.map(([name]) => name);
  return {
    schema: {
      type: 'object',
      properties: mapValues<Shape<unknown>, unknown>(fields, (shape) => shape.schema),
      ...(required.length ? { required } : {}),
      patternProperties: { [IGNORED_KEY.source]: {} },
      additionalProperties: false,
    },
    type: objectType(shapes, required),
    read(value, where) {
      const result: Record<string, unknown> = {};
      for (const [typed, each] of entriesOf(value, where)) {
        if (IGNORED_KEY.test(typed) || each === undefined) continue;
        const word = normalizeWord(typed);
        const [name, shape] = shapes.find(([known]) => normalizeWord(known) === word) ?? [];
        if (!name || !shape) {
          const hint = Object.hasOwn(hints, word) ? hints[word] : unknownKeyHint(typed, names);
          throw where.at(typed).keyError(`Unknown key ${quoted(typed)}.`, hint);
        }
        if (name in result) throw duplicateKey(name, where.at(typed));
        if (!isBlank(each)) result[name] = shape.read(each, where.at(typed));
      }
      const missing = required.find((name) => !(name in result));
      if (missing) throw where.error(`The key ${missing} is missing.`, `The keys here are ${names.join(', ')}.`);
      return result as ObjectOf<F, Required>;
    },
  };
}

function objectType(shapes: [string, Shape<unknown>][], required: string[]): string {
  const members = shapes.map(([name, { schema, type }]) => {
    const comment = schema.description ? `\n/** ${schema.description} */\n` : '';
    return `${comment}${name}${required.includes(name) ? '' : '?'}: ${type};`;
  });
  return `{${members.join('')}}`;
}

function duplicateKey(key: string, where: SourceLocation): Error {
  return where.keyError(`Duplicate key ${quoted(key)}.`, 'Keep one of them.');
}

function unknownKeyHint(typed: string, names: string[]): string {
  if (/^\d+[a-z]*$/i.test(typed)) return 'Inside { }, a decimal comma splits a value in two. Use a decimal point.';
  if (/^\w+[:=]/.test(typed)) return 'Write a colon and a space between a key and its value.';
  return didYouMean(typed, names) ?? `The keys here are ${names.join(', ')}.`;
}

function entriesOf(value: unknown, where: SourceLocation): [string, unknown][] {
  if (isMap(value)) return Object.entries(value);
  const hint = 'Write `key: value`, with a space after the colon.';
  throw where.error(`Expected keys with values, not ${describeKind(value)}.`, hint);
}

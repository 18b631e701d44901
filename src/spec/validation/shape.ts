// Jobs and the config are described by shapes. This validator is hand-written because every error must name the file,
// line and column of its value, with a hint that fits it, and because YAML scalars arrive as the text that was typed.

import { isMap } from './plain-data.js';
import type { SourceLocation } from './source-location.js';

/** What a value may look like. A shape validates it, and describes it in JSON Schema and in TypeScript. */
export interface Shape<T> {
  /** Validates a value and returns its normal form. */
  read(value: unknown, where: SourceLocation): T;
  /** Its part of job.schema.json. */
  schema: Record<string, unknown>;
  /** Its part of job-types.ts: what a caller of the library may pass, as TypeScript source. */
  type: string;
  /** The fixed words that it accepts, for shell completion. */
  words?: readonly string[];
}

/** Adds a check, which may also change the value. */
export function refine<A, B>(shape: Shape<A>, check: (value: A, where: SourceLocation) => B): Shape<B> {
  return { ...shape, read: (value, where) => check(shape.read(value, where), where) };
}

/** A value with a short and a long form, told apart by whether it is a single value, a list or a map. */
export function either<S = never, L = never, M = never>(forms: {
  scalar?: Shape<S>;
  list?: Shape<L>;
  map?: Shape<M>;
}): NoInfer<Shape<S | L | M>> {
  const all = Object.values(forms) as [Shape<S | L | M>, ...Shape<S | L | M>[]];
  const formOf = (value: unknown) => {
    if (Array.isArray(value)) return forms.list;
    return isMap(value) ? forms.map : forms.scalar;
  };
  return {
    schema: { anyOf: all.map((shape) => shape.schema) },
    type: all.map((shape) => shape.type).join(' | '),
    words: forms.scalar?.words,
    // If no form fits, the first one says what it expected.
    read: (value, where) => (formOf(value) ?? all[0]).read(value, where),
  };
}

/** Adds the text that editors show: the schema's description, and the doc comment in the type. */
export function described<T>(description: string, shape: Shape<T>): Shape<T> {
  return { ...shape, schema: { description, ...shape.schema } };
}

/** States the public type, where it is not the one that follows from the shape. */
export function withType<T>(type: string, shape: Shape<T>): Shape<T> {
  return { ...shape, type };
}

/** The types that job-types.ts declares, by name. */
export const NAMED_TYPES = new Map<string, { comment: string; type: string }>();

/** Gives the shape's type a declaration of its own in job-types.ts. */
export function named<T>(name: string, comment: string, shape: Shape<T>): Shape<T> {
  NAMED_TYPES.set(name, { comment, type: shape.type });
  return withType(name, shape);
}

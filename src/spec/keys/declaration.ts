// How a job key is declared. From its declaration follow validation, merging, the flag with its help and completion,
// the default, the field of JobSpec, job.schema.json and the public Job type. After changing a declaration, run
// `npm run generate`.

import { object } from '../validation/collections.js';
import { isMap, mapValues } from '../validation/plain-data.js';
import type { Shape } from '../validation/shape.js';
import { described } from '../validation/shape.js';
import type { SourceLocation } from '../validation/source-location.js';

export interface JobKey<Value = unknown, Resolved = unknown> {
  /** Whole sentences, for job.schema.json and the doc comment in `Job`. */
  help: string;
  /** Validates the value, wherever it comes from: a file, a flag or a library call. */
  shape: Shape<Value>;
  flags?: readonly KeyFlag[];
  /** The value when no layer states one. With it, the field of JobSpec is never undefined. */
  default?: NoInfer<Value>;

  /** Turns the merged value into its field of JobSpec, such as `1h` into 3600. Without it, the value is kept. */
  resolve?(value: NoInfer<Value>, context: KeyContext): Resolved;
  /** The name of that field, if it is not the key's. */
  resolvedName?: string;

  /**
   * How a higher layer's map meets a lower layer's. Without this, it replaces it.
   * `entries`: entries of the same name are replaced. `jobs`: entries of the same name are merged as jobs are.
   */
  merge?: 'entries' | 'jobs';
  /** The field that a single value stands for: `retry: 3` is `retry: {attempts: 3}`. */
  shortFormOf?: string;
  /** Other keys that this one removes from the layers below it. */
  replaces?: readonly string[];
  /** Applies `absolute` to each local path in the value. Paths are relative to the file that states them. */
  mapLocalPaths?(value: NoInfer<Value>, absolute: (path: string) => string): NoInfer<Value>;

  /** It belongs to one command. A run with a command of its own does not take it from a sortie.yaml that has one. */
  belongsToCommand?: boolean;
  /** It describes a pipeline as a whole, so the pipeline's jobs neither inherit it nor may state it. */
  wholeRunOnly?: boolean;

  /** The sbatch options that speak of the same thing. None of them may be stated together with the key. */
  sbatchOptions?: {
    /** The key can say all that these can. They are refused under `sbatch`, and #SBATCH lines become the key. */
    equivalent?: readonly string[];
    /** Allowed under `sbatch` only with a batch script. */
    scriptOnly?: readonly string[];
    /** Allowed under `sbatch`. */
    alternative?: readonly string[];
  };
  /** What other tools call it. These names are refused with "Did you mean ...?". */
  mistakenNames?: readonly string[];
}

export interface KeyFlag {
  /** In commander's syntax: `-N, --nodes <count>`. A flag without a value sets the key to true. */
  usage: string;
  /** By default, the first sentence of the key's help. */
  help?: string;
  /** Other spellings, which the help leaves out. */
  aliases?: readonly string[];
  /** Leaves the flag out of the help. */
  hidden?: boolean;
  /** Sets one field of the key instead of the whole: `--retry-on` sets `retry.on`. */
  field?: string;
  /** Turns the flag's text into the value as a job file would have it. The key's shape then validates that. */
  parse?(text: string): unknown;
  /** Like `parse`, but makes the flag repeatable. `flag` is its name, for errors. */
  parseAll?(texts: string[], flag: string): unknown;
}

export interface KeyContext {
  where: SourceLocation;
  /** The job was submitted before, so its local files need not exist any more. */
  frozen: boolean;
}

/** A declaration, with the name and type of its resolved field. `resolved` exists only for the compiler. */
export interface DeclaredKey<Value, Field, Name> extends JobKey {
  shape: Shape<Value>;
  resolved?: { name: Name; type: Field };
}

/** Declares a job key. It changes nothing; it lets the compiler infer the key's types. */
export function jobKey<Value, Resolved = Value, const Name extends string | undefined = undefined, Default = undefined>(
  key: JobKey<Value, Resolved> & { resolvedName?: Name; default?: Default },
): NoInfer<DeclaredKey<Value, Default extends undefined ? Resolved | undefined : Resolved, Name>> {
  return key;
}

type FieldOf<Key> = Key extends { resolved?: { type: infer Field } } ? Field : never;
type NameOf<Key, Own> = Key extends { resolved?: { name: infer Name extends string } } ? Name : Own;

/** The fields that a table of keys resolves to. Those that can be undefined are optional. */
export type ResolvedKeys<Keys> = {
  [K in keyof Keys as undefined extends FieldOf<Keys[K]> ? NameOf<Keys[K], K> : never]?: FieldOf<Keys[K]>;
} & {
  [K in keyof Keys as undefined extends FieldOf<Keys[K]> ? never : NameOf<Keys[K], K>]: FieldOf<Keys[K]>;
};

/** Applies each key's default and `resolve` to validated values. `context.where` is the location of them all. */
export function resolveKeys<Keys extends Record<string, JobKey>>(
  keys: Keys,
  values: { [K in keyof Keys]?: unknown },
  { where, frozen }: KeyContext,
): ResolvedKeys<Keys> {
  const fields: Record<string, unknown> = {};
  for (const [name, key] of Object.entries(keys)) {
    let value: unknown = values[name] ?? structuredClone(key.default);
    if (value !== undefined && key.resolve) value = key.resolve(value, { where: where.at(name), frozen });
    fields[key.resolvedName ?? name] = value;
  }
  return fields as ResolvedKeys<Keys>;
}

/** The shape of a map that has these keys. */
export function shapeOfKeys<T>(keys: Record<string, JobKey>, hints?: Record<string, string>): Shape<T> {
  const fields = mapValues(keys, (key) => {
    // A default that is an empty list or map is not worth mentioning.
    const showsDefault = key.default !== undefined && typeof key.default !== 'object';
    return described(showsDefault ? `${key.help} Default: ${key.default}.` : key.help, key.shape);
  });
  return object(fields, { hints }) as Shape<T>;
}

/** The value as a map, also if it was given in the key's short form. */
export function longForm(key: JobKey, value: unknown): unknown {
  return key.shortFormOf && !isMap(value) ? { [key.shortFormOf]: value } : value;
}

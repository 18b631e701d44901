// The types that an operation's arguments can have. On the wire, every argument is a string.

export interface Field<T> {
  encode(value: T): string[];
  /** The value may come from the user and hold a secret, so traces show only its size. */
  isPrivate: boolean;
  /** Set on a field that takes all remaining arguments: how many arguments make one item. */
  itemSize?: number;
  /** The names that bash must give to the arguments of one item. */
  itemNames?: string[];
  /** For `steps`: the steps that bash must handle. */
  stepNames?: string[];
}

export type Fields = Record<string, Field<never>>;

type ValueOf<F> = F extends Field<infer T> ? T : never;
type OptionalNames<F> = { [Name in keyof F]: undefined extends ValueOf<F[Name]> ? Name : never }[keyof F];

export type Values<F> = { [Name in Exclude<keyof F, OptionalNames<F>>]: ValueOf<F[Name]> } & {
  [Name in OptionalNames<F>]?: ValueOf<F[Name]>;
};

/** A name or id that sortie or Slurm made. */
export const id: Field<string> = { encode: (value) => [value], isPrivate: false };

/** Any text. */
export const text: Field<string> = { encode: (value) => [value], isPrivate: true };

export const number: Field<number> = { encode: (value) => [String(value)], isPrivate: false };

/** `1`, or an empty string. */
export const flag: Field<boolean | undefined> = { encode: (value) => [value ? '1' : ''], isPrivate: false };

/** Several ids in one argument, with spaces between them. */
export const idList: Field<readonly (string | number)[]> = { encode: (ids) => [ids.join(' ')], isPrivate: false };

/** A task's number, or the whole run. */
export const taskOrAll: Field<number | 'all'> = { encode: (value) => [String(value)], isPrivate: false };

export const choice = <const T extends string>(..._choices: T[]): Field<T> => id;

/** An absent value travels as an empty string. */
export const optional = <T>(field: Field<T>): Field<T | undefined> => ({
  ...field,
  encode: (value) => (value === undefined ? [''] : field.encode(value)),
});

/** All remaining arguments, one for each item. */
export const each = <T>(field: Field<T>): Field<readonly T[]> => ({
  encode: (items) => items.flatMap((item) => field.encode(item)),
  isPrivate: field.isPrivate,
  itemSize: 1,
});

/** All remaining arguments, as records with the same fields. */
export const records = <F extends Fields>(fields: F): Field<readonly Values<F>[]> => ({
  encode: (items) => items.flatMap((item) => encodeFields(fields, item)),
  isPrivate: Object.values(fields).some(({ isPrivate }) => isPrivate),
  itemSize: Object.keys(fields).length,
  itemNames: Object.keys(fields),
});

type Step<Kinds> = { [Name in keyof Kinds]: { step: Name } & Values<Kinds[Name]> }[keyof Kinds];

/** All remaining arguments, in threes: a step's name, and its one or two fields. */
export const steps = <Kinds extends Record<string, Fields>>(kinds: Kinds): Field<readonly Step<Kinds>[]> => ({
  encode: (items) =>
    items.flatMap((item) => {
      const name = item.step as string;
      const [first = '', second = ''] = encodeFields(kinds[name] as Fields, item);
      return [name, first, second];
    }),
  isPrivate: true,
  itemSize: 3,
  stepNames: Object.keys(kinds),
});

/** All remaining arguments, as commands that each end with a `;` word. */
export const commands: Field<readonly (readonly string[])[]> = {
  encode: (items) => items.flatMap((words) => [...words, ';']),
  isPrivate: true,
  itemSize: 1,
};

/** The values as arguments, in the order of the declaration. */
export function encodeFields(fields: Fields, values: object): string[] {
  return Object.entries(fields).flatMap(([name, field]) => field.encode(values[name as keyof object]));
}

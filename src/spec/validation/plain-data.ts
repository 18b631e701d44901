// Helpers for values as they come from YAML, JSON or a caller, before they are validated.

/** A YAML null, with the text that was typed for it. In `env`, `~` and `null` are text like any other. */
export class YamlNull {
  constructor(readonly text: string) {}
}

export const isBlank = (value: unknown): boolean => value === undefined || value === null || value instanceof YamlNull;

export const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && !isBlank(value) && !Array.isArray(value);

/** Letter case, `-` and `_` do not matter in sortie's own words: `start-timeout` is `startTimeout`. */
export const normalizeWord = (word: string): string => word.toLowerCase().replace(/[-_\s]/g, '');

export function mapValues<A, B>(map: Record<string, A>, change: (value: A, key: string) => B): Record<string, B> {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value, key)]));
}

/** For error messages. */
export function describeKind(value: unknown): string {
  if (isBlank(value)) return 'nothing';
  if (Array.isArray(value)) return 'a list';
  return isMap(value) ? 'a map' : 'a single value';
}

// Counts and lists, worded the same everywhere.

export const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? '' : 's'}`;

export const capitalize = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** At most `limit` items, and how many more there are: `n1,n2 +6`. */
export function shortList(items: readonly string[], limit: number): string {
  const shown = items.slice(0, limit).join(',');
  return items.length > limit ? `${shown} +${items.length - limit}` : shown;
}

/** A task's parameters: `lr=0.1 seed=2`. */
export const describeParameters = (params: Record<string, string | number | boolean>): string =>
  Object.entries(params)
    .map(([name, value]) => `${name}=${value}`)
    .join(' ');

/** A word as it would be typed in a shell. */
export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

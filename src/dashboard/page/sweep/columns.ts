import type { ResultRow } from '../../../state/types.js';
import { formatApart } from '../format.js';

export interface Column {
  /** As it appears in the URL. A parameter and a result may share a name. */
  key: string;
  name: string;
  read(row: ResultRow): unknown;
}

/** A column for each value in the rows. Nested values get dotted names, such as `loss.train`. */
export function columnsOf(rows: readonly ResultRow[], part: 'params' | 'result'): Column[] {
  const paths = new Map<string, string[]>();
  const visit = (value: unknown, path: string[]) => {
    if (!isRecord(value)) paths.set(path.join('.'), path);
    else for (const [name, inner] of Object.entries(value)) visit(inner, [...path, name]);
  };
  for (const row of rows) visit(row[part] ?? {}, []);
  return [...paths].map(([name, path]) => ({
    key: `${part}.${name}`,
    name,
    read: (row) =>
      path.reduce<unknown>(
        (value, step) => (isRecord(value) && Object.hasOwn(value, step) ? value[step] : undefined),
        row[part],
      ),
  }));
}

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** It also reads text, since parameters are text even when they hold a number. */
export function numberOf(value: unknown): number | undefined {
  const number = typeof value === 'number' || (typeof value === 'string' && value.trim()) ? Number(value) : Number.NaN;
  return Number.isFinite(number) ? number : undefined;
}

/** How to show the column's values. Numbers are rounded, but never so far that two which differ look the same. */
export function formatOf(rows: readonly ResultRow[], { read }: Column): (row: ResultRow) => string {
  const format = formatApart(rows.map(read).filter((value) => typeof value === 'number'));
  return (row) => {
    const value = read(row);
    return typeof value === 'number' ? format(value) : textOf(value);
  };
}

/** The whole value. */
export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : (JSON.stringify(value ?? undefined) ?? '');
}

/** In either direction, numbers come first, then text such as NaN, then missing values. */
export function compare(a: unknown, b: unknown, direction = 1): number {
  const classOf = (value: unknown) => {
    if (numberOf(value) !== undefined) return 0;
    return textOf(value) ? 1 : 2;
  };
  if (classOf(a) !== classOf(b)) return classOf(a) - classOf(b);
  const ascending = numberOf(a) === undefined ? textOf(a).localeCompare(textOf(b)) : Number(a) - Number(b);
  return direction * ascending;
}

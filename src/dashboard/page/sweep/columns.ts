import type { ResultRow } from '../../../client/types.js';
import { figure } from '../words.js';

export interface Column {
  /** As it appears in the URL. A parameter and a result may share a name. */
  key: string;
  name: string;
  read(row: ResultRow): unknown;
}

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

/** Parameters are text, also where they are numbers. */
export function numberOf(value: unknown): number | undefined {
  const number = typeof value === 'number' || (typeof value === 'string' && value.trim()) ? Number(value) : Number.NaN;
  return Number.isFinite(number) ? number : undefined;
}

export function textOf(value: unknown): string {
  if (typeof value === 'number') return figure(value);
  return typeof value === 'string' ? value : (JSON.stringify(value ?? undefined) ?? '');
}

/** In either direction numbers come first, then text such as NaN, then what is missing. */
export function compare(a: unknown, b: unknown, direction = 1): number {
  const rank = (value: unknown) => (numberOf(value) !== undefined ? 0 : textOf(value) ? 1 : 2);
  return rank(a) - rank(b) || direction * (rank(a) === 0 ? Number(a) - Number(b) : textOf(a).localeCompare(textOf(b)));
}

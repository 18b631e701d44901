// Results as named columns, by which they are sorted, grouped and shown.
import { SortieError } from '../core/errors.js';
import { closest } from '../spec/suggest.js';
import { isNumber } from '../spec/sweep/names.js';
import type { ResultRow } from '../state/types.js';

const MOST_KEYS_IN_HINT = 40;

export interface ResultColumn<Row = ResultRow> {
  key: string;
  /** Another name for it, which counts unless a column has that key. */
  alias?: string;
  /** What it holds: a parameter, a field of the result, or one of sortie's own facts. */
  kind: 'param' | 'result' | 'label' | 'state' | 'seconds' | 'memory' | 'commit' | 'version';
  value(row: Row): unknown;
}

const RUN: ResultColumn = { key: 'run', kind: 'label', value: (row) => row.run };
const INDEX: ResultColumn = { key: 'index', kind: 'label', value: (row) => row.index };
const STATE: ResultColumn = { key: 'state', kind: 'state', value: (row) => row.state };
const SECONDS: ResultColumn = { key: 'seconds', alias: 'time', kind: 'seconds', value: (row) => row.elapsedSeconds };
/** These come last, and leave their names to a parameter or result that has the same. */
const TRAILING: ResultColumn[] = [
  { key: 'peakMemoryBytes', alias: 'memory', kind: 'memory', value: (row) => row.peakMemoryBytes },
  { key: 'commit', kind: 'commit', value: ({ commit, dirty }) => commit && commit + (dirty ? '-dirty' : '') },
  { key: 'codeVersion', kind: 'version', value: (row) => row.codeVersion },
];

/** A nested result has dotted keys, such as `val.loss`. A name that is taken gets a prefix, as in `result.lr`. */
export function columnsOf(rows: readonly ResultRow[]): ResultColumn[] {
  const hasSeveralRuns = rows.some(({ run }) => run !== rows[0]?.run);
  const leading = hasSeveralRuns ? [RUN, INDEX] : [INDEX];
  const takenKeys = new Set([...leading, STATE, SECONDS].map(({ key }) => key));
  const takeKey = (name: string, prefix: string) => {
    let key = name;
    while (takenKeys.has(key)) key = `${prefix}.${key}`;
    takenKeys.add(key);
    return key;
  };
  const userColumns = (kind: 'param' | 'result', valuesOf: (row: ResultRow) => Record<string, unknown>) =>
    pathsIn(rows.map(valuesOf)).map(
      (path): ResultColumn => ({
        key: takeKey(path.join('.'), kind),
        kind,
        value: (row) => valueAt(valuesOf(row), path),
      }),
    );
  const params = userColumns('param', (row) => row.params);
  const results = userColumns('result', (row) => row.result ?? {});
  const trailing = TRAILING.map((column) => ({ ...column, key: takeKey(column.key, 'sortie') }));
  return [...leading, ...params, STATE, SECONDS, ...results, ...trailing];
}

/** A list is one value, and so is an empty object. */
const isNested = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && Object.keys(value).length > 0;

/** The paths to all their values, in the order of first appearance. */
function pathsIn(objects: readonly Record<string, unknown>[]): string[][] {
  const paths = new Map<string, string[]>();
  const visit = (object: Record<string, unknown>, above: string[]) => {
    for (const [name, value] of Object.entries(object)) {
      const path = [...above, name];
      if (isNested(value)) visit(value, path);
      else paths.set(JSON.stringify(path), path);
    }
  };
  for (const object of objects) visit(object, []);
  return [...paths.values()];
}

function valueAt(object: Record<string, unknown>, path: readonly string[]): unknown {
  let value: unknown = object;
  for (const name of path) {
    value = typeof value === 'object' && value && !Array.isArray(value) ? ownValue(value, name) : undefined;
  }
  // Its own values have columns of their own.
  return isNested(value) ? undefined : value;
}

const ownValue = (object: object, name: string): unknown => Object.getOwnPropertyDescriptor(object, name)?.value;

export function textOf(value: unknown): string {
  if (value === null || value === undefined) return '';
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}

export function findColumn<Row>(columns: readonly ResultColumn<Row>[], name: string): ResultColumn<Row> | undefined {
  return columns.find(({ key }) => key === name) ?? columns.find(({ alias }) => alias === name);
}

/** The column that `KEY`, or `-KEY` for descending order, names. Its `column` is undefined if there is none. */
export function parseSortKey<Row>(columns: readonly ResultColumn<Row>[], sortBy: string) {
  const isDescending = sortBy.startsWith('-') && !findColumn(columns, sortBy);
  const key = isDescending ? sortBy.slice(1) : sortBy;
  return { key, column: findColumn(columns, key), isDescending };
}

export function sortResults(rows: ResultRow[], sortBy: string): ResultRow[] {
  const columns = columnsOf(rows);
  const { key, column, isDescending } = parseSortKey(columns, sortBy);
  if (column) return sortByColumn(rows, column, isDescending);
  if (mayGainColumns(rows)) return rows;
  throw unknownColumnError('--sort', key, columns);
}

/** The first task to write its result brings the columns. */
export const mayGainColumns = (rows: readonly ResultRow[]): boolean =>
  !rows.some(({ result, state }) => result || state === 'completed');

export function sortByColumn<Row>(rows: readonly Row[], column: ResultColumn<Row>, isDescending = false): Row[] {
  return rows
    .map((row) => ({ row, text: textOf(column.value(row)) }))
    .sort((a, b) => compareCells(a.text, b.text, isDescending ? -1 : 1))
    .map(({ row }) => row);
}

/** In either direction, numbers come first, then other text, then empty cells. */
function compareCells(a: string, b: string, direction: 1 | -1): number {
  const classOf = (text: string) => {
    if (isNumber(text)) return 0;
    return text ? 1 : 2;
  };
  if (classOf(a) !== classOf(b)) return classOf(a) - classOf(b);
  const ascending = isNumber(a) ? Number(a) - Number(b) : a.localeCompare(b, 'en', { numeric: true });
  return direction * ascending;
}

export function unknownColumnError(flag: string, key: string, columns: readonly { key: string }[]): SortieError {
  const keys = columns.map((column) => column.key);
  const near = closest(key, keys);
  const more = keys.length > MOST_KEYS_IN_HINT ? ' and more' : '';
  return new SortieError('usage', `${flag}: There is no column ${JSON.stringify(key)}.`, {
    hint: near ? `Did you mean ${near}?` : `The columns are ${keys.slice(0, MOST_KEYS_IN_HINT).join(', ')}${more}.`,
  });
}

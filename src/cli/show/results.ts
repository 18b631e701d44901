// The results of tasks as one table: for the terminal, or as CSV.
import { closest } from '../../spec/suggest.js';
import type { ResultRow } from '../../state/types.js';
import { colors } from '../colors.js';
import { usageError } from '../errors.js';
import { stateColor, stateWord } from './states.js';
import { type Column, table } from './table.js';
import { shortDuration } from './time.js';

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

interface ResultColumn {
  key: string;
  /** Whether sortie fills it, or it is a task's parameter, or a field of the task's result. */
  kind: 'builtin' | 'param' | 'result';
  value(row: ResultRow): unknown;
}

const RUN: ResultColumn = { key: 'run', kind: 'builtin', value: (row) => row.run };
const INDEX: ResultColumn = { key: 'index', kind: 'builtin', value: (row) => row.index };
const STATE: ResultColumn = { key: 'state', kind: 'builtin', value: (row) => row.state };
const SECONDS: ResultColumn = { key: 'seconds', kind: 'builtin', value: (row) => row.elapsedSeconds };
/** The title of `SECONDS` on the terminal. */
const TIME_TITLE = 'time';

/** `sortBy` is a column's key, or `-KEY` for descending. */
export function sortResults(rows: ResultRow[], sortBy: string): ResultRow[] {
  const columns = columnsOf(rows);
  const isDescending = sortBy.startsWith('-') && !columns.some(({ key }) => key === sortBy);
  const key = isDescending ? sortBy.slice(1) : sortBy;
  const column = columns.find((each) => each.key === key) ?? (key === TIME_TITLE ? SECONDS : undefined);
  if (!column) {
    if (rows.some(({ result, state }) => result || state === 'completed')) throw unknownColumn(key, columns);
    // The column may still appear, when the first task writes its result.
    return rows;
  }
  return rows
    .map((row) => ({ row, text: textOf(column.value(row)) }))
    .sort((a, b) => compareCells(a.text, b.text, isDescending ? -1 : 1))
    .map(({ row }) => row);
}

/** In either direction, numbers come first, then other text, then empty cells. */
function compareCells(a: string, b: string, direction: 1 | -1): number {
  const classOf = (text: string) => {
    if (NUMBER.test(text)) return 0;
    return text ? 1 : 2;
  };
  if (classOf(a) !== classOf(b)) return classOf(a) - classOf(b);
  const ascending = NUMBER.test(a) ? Number(a) - Number(b) : a.localeCompare(b, 'en', { numeric: true });
  return direction * ascending;
}

export function resultTable(rows: ResultRow[]): Promise<string[]> {
  const columns = columnsOf(rows).map((column) => tableColumn(column, rows));
  return table(columns, rows);
}

function tableColumn(column: ResultColumn, rows: ResultRow[]): Column<ResultRow> {
  if (column === STATE) {
    return {
      title: column.key,
      text: ({ state }) => stateWord(state),
      color: ({ state }) => stateColor(state, colors),
    };
  }
  if (column === SECONDS) {
    const text = ({ elapsedSeconds }: ResultRow) => (elapsedSeconds === null ? '' : shortDuration(elapsedSeconds));
    return { title: TIME_TITLE, text, alignRight: true };
  }
  const text = (row: ResultRow) => textOf(roundFraction(column.value(row)));
  const isNumeric = rows.map(text).every((cell) => !cell || NUMBER.test(cell));
  const mayShrink = !isNumeric && column.kind !== 'builtin';
  return { title: column.key, text, alignRight: isNumeric, shrink: mayShrink ? 1 : 0 };
}

const roundFraction = (value: unknown) =>
  typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(6)) : value;

export function resultCsv(rows: ResultRow[]): string[] {
  const columns = columnsOf(rows);
  const heading = columns.map(({ key }) => key);
  const body = rows.map((row) => columns.map(({ value }) => textOf(value(row))));
  return [heading, ...body].map((cells) => cells.map(csvCell).join(','));
}

function csvCell(text: string): string {
  // A spreadsheet would run such a cell as a formula. A leading quote makes it text.
  const looksLikeFormula = /^(\s*[=+\-@]|[\t\r])/.test(text) && !NUMBER.test(text);
  const safe = looksLikeFormula ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** A parameter or result whose name is taken gets a prefix, as in `result.lr`. */
function columnsOf(rows: ResultRow[]): ResultColumn[] {
  const hasSeveralRuns = rows.some(({ run }) => run !== rows[0]?.run);
  const leading = hasSeveralRuns ? [RUN, INDEX] : [INDEX];
  const takenKeys = new Set([...leading, STATE, SECONDS].map(({ key }) => key));
  const userColumns = (kind: 'param' | 'result', valuesOf: (row: ResultRow) => Record<string, unknown>) => {
    const names = new Set(rows.flatMap((row) => Object.keys(valuesOf(row))));
    return [...names].map((name): ResultColumn => {
      const key = takenKeys.has(name) ? `${kind}.${name}` : name;
      takenKeys.add(key);
      return { key, kind, value: (row) => (Object.hasOwn(valuesOf(row), name) ? valuesOf(row)[name] : undefined) };
    });
  };
  const params = userColumns('param', (row) => row.params);
  const results = userColumns('result', (row) => row.result ?? {});
  return [...leading, ...params, STATE, SECONDS, ...results];
}

function textOf(value: unknown): string {
  if (value === null || value === undefined) return '';
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}

function unknownColumn(key: string, columns: ResultColumn[]) {
  const keys = columns.map((column) => column.key);
  const near = closest(key, keys);
  return usageError(
    `--sort: There is no column ${JSON.stringify(key)}.`,
    near ? `Did you mean ${near}?` : `The columns are ${keys.join(', ')}.`,
  );
}

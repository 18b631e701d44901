// The results of tasks as one table: for the terminal, or as CSV.
import type { ResultRow } from '../../client/types.js';
import { closest } from '../../spec/suggest.js';
import { colors } from '../terminal.js';
import { usage } from '../values.js';
import { table } from './table.js';
import { roughly, stateColor, stateWord } from './words.js';

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

interface Field {
  key: string;
  kind: 'own' | 'param' | 'result';
  value(row: ResultRow): unknown;
}

/** Numbers by value, text by alphabet; `-KEY` is descending. Rows without the key come last either way. */
export function sortResults(rows: ResultRow[], order: string): ResultRow[] {
  const fields = fieldsOf(rows);
  const key = fields.some((each) => each.key === order) ? order : order.replace(/^-/, '');
  const field =
    fields.find((each) => each.key === key) ?? fields.find((each) => key === 'time' && each.key === 'seconds');
  if (!field) {
    if (rows.some(({ result, state }) => result || state === 'completed')) throw unknownKey(key, fields);
    // The key may yet come, when the first task writes its result.
    return rows;
  }
  const sign = key === order ? 1 : -1;
  const keyed = rows.map((row) => ({ row, text: textOf(field.value(row)) }));
  const rank = (text: string) => (NUMBER.test(text) ? 0 : text ? 1 : 2);
  const compare = (a: string, b: string) =>
    rank(a) ? a.localeCompare(b, 'en', { numeric: true }) : Number(a) - Number(b);
  return keyed.sort((a, b) => rank(a.text) - rank(b.text) || sign * compare(a.text, b.text)).map(({ row }) => row);
}

export function resultTable(rows: ResultRow[]): Promise<string[]> {
  const columns = fieldsOf(rows).map(({ key, kind, value }) => {
    if (kind === 'own' && key === 'state') {
      return {
        title: key,
        text: (row: ResultRow) => stateWord(row.state),
        paint: (row: ResultRow) => stateColor(row.state, colors),
      };
    }
    if (kind === 'own' && key === 'seconds') {
      return {
        title: 'time',
        right: true,
        text: ({ elapsedSeconds: time }: ResultRow) => (time === null ? '' : roughly(time)),
      };
    }
    const text = (row: ResultRow) => {
      const found = value(row);
      return typeof found === 'number' && !Number.isInteger(found) ? `${Number(found.toPrecision(6))}` : textOf(found);
    };
    const right = rows.every((row) => !text(row) || NUMBER.test(text(row)));
    return { title: key, text, right, shrink: right || kind === 'own' ? 0 : 1 };
  });
  return table(columns, rows);
}

export function resultCsv(rows: ResultRow[]): string[] {
  const fields = fieldsOf(rows);
  const lines = [fields.map(({ key }) => key), ...rows.map((row) => fields.map(({ value }) => textOf(value(row))))];
  return lines.map((cells) => cells.map(csvCell).join(','));
}

function csvCell(text: string): string {
  // A spreadsheet would compute what starts like this.
  const safe = /^(\s*[=+\-@]|[\t\r])/.test(text) && !NUMBER.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function fieldsOf(rows: ResultRow[]): Field[] {
  const own = (key: string, value: Field['value']): Field => ({ key, kind: 'own', value });
  const before = [
    ...(rows.some(({ run }) => run !== rows[0]?.run) ? [own('run', (row) => row.run)] : []),
    own('index', (row) => row.index),
  ];
  const after = [own('state', (row) => row.state), own('seconds', (row) => row.elapsedSeconds)];
  const taken = new Set([...before, ...after].map(({ key }) => key));
  const gather = (kind: Field['kind'], part: (row: ResultRow) => Record<string, unknown>) =>
    [...new Set(rows.flatMap((row) => Object.keys(part(row))))].map((name): Field => {
      const key = taken.has(name) ? `${kind}.${name}` : name;
      taken.add(key);
      return { key, kind, value: (row) => (Object.hasOwn(part(row), name) ? part(row)[name] : undefined) };
    });
  return [...before, ...gather('param', (row) => row.params), ...after, ...gather('result', (row) => row.result ?? {})];
}

function textOf(value: unknown): string {
  if (value === null || value === undefined) return '';
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}

function unknownKey(key: string, fields: Field[]) {
  const keys = fields.map((field) => field.key);
  const near = closest(key, keys);
  return usage(
    `--sort: There is no column ${JSON.stringify(key)}.`,
    near ? `Did you mean ${near}?` : `The columns are ${keys.join(', ')}.`,
  );
}

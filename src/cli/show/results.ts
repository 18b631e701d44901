// The results of tasks as one table: for the terminal, or as CSV.
import { columnsOf, type ResultColumn, textOf } from '../../runs/result-columns.js';
import { isNumber } from '../../spec/sweep/names.js';
import { formatBytes } from '../../spec/units.js';
import type { ResultRow } from '../../state/types.js';
import { colors } from '../colors.js';
import { SHORT_COMMIT_LENGTH } from './commits.js';
import { rounderFor } from './numbers.js';
import { stateColor, stateWord } from './states.js';
import { type Column, table } from './table.js';
import { shortDuration } from './time.js';

/** The columns on the code are shown only where they tell rows apart. */
export function shownColumns(rows: readonly ResultRow[], { usage = false } = {}): ResultColumn[] {
  const variety = (read: (row: ResultRow) => unknown) => new Set(rows.map(read)).size;
  return columnsOf(rows).filter(({ kind, value }) => {
    if (kind === 'memory') return usage;
    if (kind === 'commit') return variety(value) > 1;
    if (kind !== 'version') return true;
    const codeOf = ({ run, commit, dirty }: ResultRow) => `${run} ${commit} ${dirty}`;
    return variety((row) => `${codeOf(row)} ${row.codeVersion}`) > variety(codeOf);
  });
}

export function resultTable<Row>(rows: readonly Row[], columns: readonly ResultColumn<Row>[]): Promise<string[]> {
  return table(
    columns.map((column) => tableColumn(column, rows)),
    rows,
  );
}

function tableColumn<Row>({ key, kind, value }: ResultColumn<Row>, rows: readonly Row[]): Column<Row> {
  const cell = (row: Row) => textOf(value(row));
  const withUnit = (title: string, format: (amount: number) => string): Column<Row> => ({
    title,
    text: (row) => cell(row) && format(Number(value(row))),
    alignRight: true,
  });
  switch (kind) {
    case 'state':
      return { title: key, text: (row) => stateWord(cell(row)), color: (row) => stateColor(cell(row), colors) };
    case 'seconds':
      return withUnit(key.replace('seconds', 'time'), shortDuration);
    case 'memory':
      return withUnit(key.replace('peakMemoryBytes', 'peak memory'), formatBytes);
    case 'commit':
      return { title: key, text: (row) => cell(row).replace(/^\w+/, (hash) => hash.slice(0, SHORT_COMMIT_LENGTH)) };
  }
  const round = rounderFor(rows.map(value).filter((each) => typeof each === 'number'));
  const text = (row: Row) => {
    const own = value(row);
    return textOf(typeof own === 'number' ? round(own) : own);
  };
  const cells = rows.map(text);
  const isNumeric = cells.every((each) => !each || isNumber(each));
  // A number that has lost its end, such as an exponent, would be another number.
  const isWhole = kind !== 'label' && cells.some(isNumber);
  return { title: key, text, alignRight: isNumeric, isWhole, shrink: kind === 'label' || isWhole ? 0 : 1 };
}

export function resultCsv<Row>(rows: readonly Row[], columns: readonly ResultColumn<Row>[]): string[] {
  const heading = columns.map(({ key }) => key);
  const body = rows.map((row) => columns.map(({ value }) => textOf(value(row))));
  return [heading, ...body].map((cells) => cells.map(csvCell).join(','));
}

function csvCell(text: string): string {
  // A spreadsheet would run such a cell as a formula. A leading quote makes it text.
  const looksLikeFormula = /^(\s*[=+\-@]|[\t\r])/.test(text) && !isNumber(text);
  const safe = looksLikeFormula ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

// The rows of a CSV or TSV table that are not tasks, or may not be: a header in the wrong place, comments and totals.
import { isIdentifier } from '../sweep/names.js';
import { quoted } from '../validation/source-location.js';
import type { LocateLine } from '../validation/sweep-rows.js';
import { countHeadings, findValueIn } from './table-header.js';

export interface Row {
  /** The line that it starts on. */
  line: number;
  cells: string[];
}

/** The file that rows came from. */
export interface TableFile {
  lines: string[];
  at: LocateLine;
  note(text: string): void;
}

const KEEP_IT = 'If it is a task, put its first value in double quotes.';
const SPREADSHEET_ERROR = /^#(N\/A|DIV\/0!|NAME\?|(NULL|NUM|REF|VALUE)!)$/;
const firstValue = ({ cells }: Row) => cells.find(Boolean) ?? '';
const startsQuoted = (row: Row, { lines }: TableFile) => /^[\s,;|]*"/.test(lines[row.line - 1] ?? '');

/** `line 3`, `lines 3, 4` or `lines 3, 4, 7, 8, 9 and 12 more`. */
export function describeLines(lines: number[]): string {
  const more = lines.length > 5 ? ` and ${lines.length - 5} more` : '';
  return `${lines.length === 1 ? 'line' : 'lines'} ${lines.slice(0, 5).join(', ')}${more}`;
}

/** A row that starts with `#` is a comment, unless it is a colour or all rows start so. */
export function withoutComments(rows: Row[], file: TableFile): Row[] {
  const marked = rows.filter(
    ({ line, cells }) => file.lines[line - 1]?.trimStart().startsWith('#') && !SPREADSHEET_ERROR.test(cells[0] ?? ''),
  );
  const isColour = (row: Row) => /^#([\da-f]{6}|[\da-f]{8}|([\da-f])\2\2)$/i.test(firstValue(row));
  const areAllMarked = marked.length === rows.length && marked.some((row) => /^#\S/.test(firstValue(row)));
  const comments = new Set(marked.filter((row) => !isColour(row) && !areAllMarked));
  for (const { line, cells } of comments) {
    if (!cells.some((cell) => cell.includes('\n'))) continue;
    throw file.at(line).error('A quote in this comment is closed only on a later line.', 'Remove the quote.');
  }
  const tell = (some: Row[], outcome: string) => {
    const [first] = some;
    if (!first) return;
    const subject = `${describeLines(some.map(({ line }) => line))}, which ${some.length === 1 ? 'starts' : 'start'} with #`;
    file.note(file.at(first.line).describe(outcome.replace('LINES', subject)));
  };
  tell([...comments], `Skipped LINES. To run such a row, put its first value in double quotes.`);
  tell(
    marked.filter((row) => !comments.has(row)),
    'Took LINES, as values. To leave a row out, delete it.',
  );
  return comments.size > 0 ? rows.filter((row) => !comments.has(row)) : rows;
}

/** Refuses a table whose first line is a task, which would be lost. A `#` before the header says that it is one. */
export function checkIsHeader(header: Row, rows: Row[], file: TableFile): void {
  if (/^"?#/.test(file.lines[header.line - 1] ?? '')) return;
  const below = rows.slice(0, 50).map(({ cells }) => cells);
  const hint = 'Add a line of column names above it. If it does hold the names, start it with #.';
  const value = findValueIn(header.cells, below);
  if (value !== undefined) {
    throw file.at(header.line).error(`The table seems to have no header: ${quoted(value)} looks like a value.`, hint);
  }
  const [only = '', ...others] = header.cells.filter(Boolean);
  const words = (text: string) => text.split(/ +/).length;
  if (others.length > 0 || words(only) === 1) return;
  if (words(only) > 3 || rows.every((row) => words(firstValue(row)) === words(only))) {
    const message = `${quoted(only)} does not look like the name of one column.`;
    throw file.at(header.line).error(message, `${hint} Between columns, put commas or tabs, not spaces.`);
  }
}

/** Refuses a second row of headings or units, and a header that is repeated where two tables were joined. */
export function checkOneHeader(header: Row, rows: Row[], file: TableFile): void {
  const [first] = rows;
  if (!first) return;
  if (first.cells.every((cell) => /^(-*|[([][^\d,]*[)\]])$/.test(cell))) {
    throw file.at(first.line).error('This row holds units or dashes, not values.', 'Remove it.');
  }
  const names = header.cells.filter(Boolean);
  const repeated = rows.find(({ cells }) => header.cells.every((name, column) => cells[column] === name));
  if (repeated && names.length > 1) throw file.at(repeated.line).error('This row repeats the header.', 'Remove it.');
  if (repeated) file.note(file.at(repeated.line).describe('This row repeats the header. It runs as a task.'));

  const below = rows.slice(1, 51).map(({ cells }) => cells);
  const { overNumbers, overValues } = countHeadings(first.cells, below);
  // A row of titles, such as `Sample info`, is the likelier to have the real names under it.
  const isTitles = !names.every(isIdentifier);
  const isAllHeadings = (isTitles ? overValues : overNumbers) === names.length;
  const isSecondHeader = names.length > 1 && (isAllHeadings || (isTitles && overNumbers > 0));
  if (isSecondHeader && !startsQuoted(first, file)) {
    const hint = `Name every column in a header of one row. ${KEEP_IT}`;
    throw file.at(first.line).error('This row looks like a second row of the header.', hint);
  }
  if (isSecondHeader || (overNumbers > 0 && names.length > 1)) {
    file.note(file.at(first.line).describe('This row looks like a second row of the header. It runs as a task.'));
  }
}

export function noteSpreadsheetErrors(rows: Row[], { at, note }: TableFile): void {
  const faulty = rows.filter(({ cells }) => cells.some((cell) => SPREADSHEET_ERROR.test(cell)));
  const [first] = faulty;
  if (!first) return;
  const error = first.cells.find((cell) => SPREADSHEET_ERROR.test(cell));
  const lines = describeLines(faulty.map(({ line }) => line));
  note(at(first.line).describe(`A spreadsheet's error, such as ${error}, is passed on as text in ${lines}.`));
}

/** A spreadsheet's sums are not tasks. But `sum` and `mean` can be values, so only a last row `Total` is refused. */
export function checkTotals(rows: Row[], file: TableFile): void {
  const last = rows.at(-1);
  if (!last || rows.length < 2) return;
  const isTotal = /^(Grand [Tt]otal|GRAND TOTAL|Totals?|TOTALS?) ?:?$/.test(firstValue(last));
  if (isTotal && !startsQuoted(last, file)) {
    throw file
      .at(last.line)
      .error(`This row, ${quoted(firstValue(last))}, looks like a sum of the others.`, `Remove it. ${KEEP_IT}`);
  }
  const isSummary = (row: Row) =>
    /^((grand |sub-?)?totals?|summe|gesamt)\b(?![-_./])/i.test(firstValue(row)) ||
    /^(Sum|SUM|Average|AVERAGE|Mean|MEAN|Count|Overall) ?:?$/.test(firstValue(row));
  const filled = ({ cells }: Row) => cells.filter(Boolean).length;
  const isFootnote = filled(last) === 1 && rows.every((row) => row === last || filled(row) > 1);
  const doubtful = rows.filter((row) => isSummary(row) || (row === last && isFootnote));
  for (const row of doubtful.slice(-3)) {
    const message = `This row, ${quoted(firstValue(row))}, may be a sum or a footnote. It runs as a task; if it is none, remove it.`;
    file.note(file.at(row.line).describe(message));
  }
}

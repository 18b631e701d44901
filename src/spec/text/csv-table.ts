// A sweep's table as CSV or TSV, the way people and spreadsheets save it.
import { CsvError, parse } from 'csv-parse/sync';
import type { SweepSpec } from '../resolved.js';
import { checkVariablesDiffer, sweepName } from '../sweep/names.js';
import type { LocateLine } from '../validation/sweep-rows.js';
import { emptySweep } from '../validation/sweep-rows.js';
import { checkTaskCount, MAX_TASKS } from '../validation/task-count.js';
import { findHeader, isEmptyLine, withoutMark } from './table-header.js';
import type { Row, TableFile } from './table-rows.js';
import {
  checkIsHeader,
  checkOneHeader,
  checkTotals,
  describeLines,
  noteSpreadsheetErrors,
  withoutComments,
} from './table-rows.js';

const SEPARATORS = [',', '\t', ';', '|'];

export function readCsvTable(
  original: string,
  at: LocateLine,
  note: (text: string) => void,
): SweepSpec & { headerLine: number } {
  // Excel's own way to name the separator.
  const [, stated] = /^"?sep=(.)"?\n/i.exec(original) ?? [];
  const lines = (stated ? original.replace(/^.*/, '') : original).split('\n');
  const file = { lines, at, note };
  const { separator, start } = findHeader(lines, stated ? [stated] : SEPARATORS);
  const [header, ...body] = parseRows(file, separator, start);
  const rows = withoutComments(body, file);
  if (header) checkIsHeader(header, rows, file);
  if (!header || !rows.length) throw emptySweep(at());
  checkTaskCount(rows.length, at());
  checkUnquotedCells([header, ...rows], file);
  checkTotals(rows, file);
  noteSpreadsheetErrors(rows, file);

  // Spreadsheets save empty columns around a table.
  const columns = [...header.cells.keys()].filter(
    (column) => header.cells[column] || rows.some((row) => row.cells[column]),
  );
  const headerLocation = at(header.line);
  const unnamed = columns.find((column) => !header.cells[column]?.trim());
  if (unnamed !== undefined) {
    throw headerLocation.error(`Column ${unnamed + 1} has no name.`, 'Name every column, in a header of one row.');
  }
  const names = columns.map((column) => sweepName(header.cells[column] ?? '', headerLocation));
  checkVariablesDiffer(names, headerLocation);
  checkOneHeader(header, rows, file);

  const width = (columns.at(-1) ?? 0) + 1;
  const values = rows.map(({ line, cells }) => {
    if (cells.length < width || cells.slice(width).some(Boolean)) {
      const comma = separator === ',' && cells.length > width;
      const hint = comma ? 'Write a decimal comma as a point, and put other values with a comma in quotes.' : undefined;
      const message = `This row has ${cells.length} values, but the header has ${width}.`;
      throw at(line).error(message, hint ?? 'Give every row a value in each column.');
    }
    return cells.length === columns.length ? cells : columns.map((column) => cells[column] ?? '');
  });
  const skipped = lines.slice(0, start).flatMap((line, index) => (isEmptyLine(line) ? [] : index + 1));
  if (skipped.length > 0) note(at().describe(`Skipped ${describeLines(skipped)}, above the header.`));
  return { names, rows: values, headerLine: header.line };
}

const lineBreaksIn = (cells: string[]) =>
  cells.reduce((count, cell) => count + (cell.includes('\n') ? cell.split('\n').length - 1 : 0), 0);

/** The header, whose line is at the position `start`, and all rows under it that are not empty. */
function parseRows({ lines, at }: TableFile, delimiter: string, start: number): Row[] {
  const table = lines.slice(start).with(0, withoutMark(lines[start] ?? '', delimiter));
  const rows: Row[] = [];
  let nextLine = start + 1;
  let tasks = -1;
  const add = (cells: string[]) => {
    if (cells.some(Boolean)) {
      rows.push({ line: nextLine, cells });
      if (!cells[0]?.startsWith('#')) tasks++;
    }
    if (tasks > MAX_TASKS) checkTaskCount(table.filter((line) => line.trim()).length - 1, at());
    nextLine += 1 + lineBreaksIn(cells);
    return null;
  };
  // Without quotes there is nothing to parse, and cells that are slices of the text need far less memory.
  if (!table.some((line) => line.includes('"'))) {
    for (const line of table) add(line.split(delimiter).map((cell) => cell.trim()));
    return rows;
  }
  try {
    parse(table.join('\n'), {
      delimiter,
      record_delimiter: '\n',
      relax_column_count: true,
      relax_quotes: true,
      trim: true,
      // The parser's list has room to spare, and the copy has none.
      on_record: (cells: string[]) => add(cells.slice()),
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const line = error.code === 'CSV_QUOTE_NOT_CLOSED' ? nextLine : start + Number(error.lines);
    throw at(line).error('A quote is not closed, or text follows it.', 'Inside quotes, write " twice.');
  }
  return rows;
}

/** Refuses cells that are probably not what their author meant. In quotes, they are taken as they are. */
function checkUnquotedCells(rows: Row[], { lines, at }: TableFile): void {
  for (const { line, cells } of rows) {
    const unquoted = (cell: string) =>
      !lines
        .slice(line - 1, line + lineBreaksIn(cells))
        .join('\n')
        .includes(`"${cell}`);
    const comma = cells.find((cell) => /^[-+]?\d[\d.]*,\d+(e[-+]?\d+)?$/i.test(cell) && unquoted(cell));
    if (comma) {
      const hint = `Write ${comma.replace(',', '.')}, or "${comma}" in quotes if the job should get the comma.`;
      throw at(line).error(`${comma} seems to have a decimal comma.`, hint);
    }
    if (cells.some((cell) => /^[“‘„]/.test(cell) && unquoted(cell))) {
      throw at(line).error('Curly quotes do not quote a value.', 'Retype them as ".');
    }
  }
}

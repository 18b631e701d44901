// A sweep's table as CSV or TSV, the way people and spreadsheets save it.
import { CsvError, parse } from 'csv-parse/sync';
import type { SweepSpec } from '../resolved.js';
import type { LocateLine } from '../validation/sweep-rows.js';
import { emptySweep } from '../validation/sweep-rows.js';
import { checkTaskCount, MAX_TASKS } from '../validation/task-count.js';
import { sweepName } from '../validation/variable-names.js';

const SEPARATORS = [',', '\t', ';', '|'];
const isEmpty = (line = '') => !/[^\s,;|"]/.test(line);
const isName = (cell: string) => /^[A-Za-z_]\w*$/.test(cell);

interface Row {
  line: number;
  cells: string[];
}

export function readCsvTable(original: string, at: LocateLine): SweepSpec {
  // Excel's own way to name the separator.
  const [, stated] = /^"?sep=(.)"?\n/i.exec(original) ?? [];
  const lines = (stated ? original.replace(/^.*/, '') : original).split('\n');
  const { separator, start } = findHeader(lines, stated ? [stated] : SEPARATORS);
  const [header, ...rows] = parseRows(lines.slice(start).join('\n'), separator, (line = 0) => at(start + line));
  if (!header || !rows.length) throw emptySweep(at());
  checkTaskCount(rows.length, at());

  // Spreadsheets save empty columns around a table.
  const columns = [...header.cells.keys()].filter(
    (column) => header.cells[column] || rows.some((row) => row.cells[column]),
  );
  const headerLocation = at(start + header.line);
  const unnamed = columns.find((column) => !header.cells[column]?.trim());
  if (unnamed !== undefined) {
    throw headerLocation.error(`Column ${unnamed + 1} has no name.`, 'Name every column, in a header of one row.');
  }
  const names = columns.map((column) => sweepName(header.cells[column]?.trim() ?? '', headerLocation));
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw headerLocation.error(`Duplicate column ${twice}.`, 'Keep one of them.');
  const [first] = rows;
  if (first?.cells.every((cell) => /^(-*|[([][^\d,]*[)\]])$/.test(cell))) {
    throw at(start + first.line).error('This row holds units or dashes, not values.', 'Remove it.');
  }
  const width = (columns.at(-1) ?? 0) + 1;
  const values = rows.map(({ line, cells }) => {
    if (cells.length < width || cells.slice(width).some(Boolean)) {
      const comma = separator === ',' && cells.length > width;
      const hint = comma ? 'Write a decimal comma as a point, and put other values with a comma in quotes.' : undefined;
      const message = `This row has ${cells.length} values, but the header has ${width}.`;
      throw at(start + line).error(message, hint ?? 'Give every row a value in each column.');
    }
    return columns.map((column) => cells[column] ?? '');
  });
  return { names, rows: values };
}

/** Finds the separator and the header's line. The header is the first line as wide as the table, so titles are skipped. */
function findHeader(lines: string[], separators: string[]): { separator: string; start: number } {
  const sample = [...lines.slice(0, 50).entries()].filter(([, line]) => !isEmpty(line) && !line.startsWith('#'));
  const cellsOf = (line: string, separator: string) =>
    line
      .replace(/"[^"]*"/g, (cell) => cell.slice(1, -1).replaceAll(separator, ' '))
      .split(separator)
      .map((cell) => cell.trim())
      .filter(Boolean);
  const top = sample.slice(0, 6);
  // Prefer a line in which every cell is a valid name.
  for (const fits of [(cells: string[]) => cells.every(isName), (cells: string[]) => cells.some(isName)]) {
    for (const [position, [start, line]] of top.entries()) {
      const separator = separators.find((each) => cellsOf(line, each).length > 1 && fits(cellsOf(line, each)));
      if (!separator) continue;
      // An earlier line as wide, with no gap under it, is a faulty header, not a title. Skipping it would lose a task.
      const width = cellsOf(line, separator).length;
      const setApart = (index: number) => isEmpty(lines[index + 1]) && !isEmpty(lines[start + 1]);
      const above = top
        .slice(0, position)
        .find(([index, each]) => cellsOf(each, separator).length >= width && !setApart(index));
      return { separator, start: above?.[0] ?? start };
    }
  }
  // The table has one column.
  const [first, second] = sample;
  const titled = first && second && !cellsOf(first[1], ',').every(isName) && isEmpty(lines[first[0] + 1]);
  return { separator: separators[0] ?? ',', start: (titled ? second : first)?.[0] ?? 0 };
}

function parseRows(text: string, delimiter: string, at: LocateLine): Row[] {
  const rows: Row[] = [];
  try {
    parse(text, {
      delimiter,
      record_delimiter: '\n',
      relax_column_count: true,
      relax_quotes: true,
      trim: true,
      on_record: (cells: string[], { lines }) => {
        if (cells.some(Boolean)) rows.push({ line: lines, cells });
        if (rows.length > MAX_TASKS + 1) checkTaskCount(text.trim().split('\n').length - 1, at());
        return null;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const line = error.code === 'CSV_QUOTE_NOT_CLOSED' ? (rows.at(-1)?.line ?? 0) + 1 : Number(error.lines);
    throw at(line).error('A quote is not closed, or text follows it.', 'Inside quotes, write " twice.');
  }
  checkUnquotedCells(rows, text, at);
  return rows;
}

/** Refuses cells that are probably not what their author meant. In quotes, they are taken as they are. */
function checkUnquotedCells(rows: Row[], text: string, at: LocateLine): void {
  const lines = text.split('\n');
  for (const [index, { line, cells }] of rows.entries()) {
    const unquoted = (cell: string) =>
      !lines
        .slice(rows[index - 1]?.line ?? 0, line)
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

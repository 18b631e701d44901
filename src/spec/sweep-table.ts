import { CsvError, parse } from 'csv-parse/sync';
import { quoted, Spot } from './origin.js';
import type { SweepSpec } from './resolved.js';
import { isMap } from './shape.js';
import { emptySweep, fromRows } from './sweep.js';
import { readTextFile } from './text-file.js';
import { checkTaskCount, MOST_TASKS, sweepName } from './values.js';

const LARGEST_TABLE = 32 * 1024 * 1024;
const MOST_LINES = 3 * MOST_TASKS;
const SEPARATORS = [',', '\t', ';', '|'];
const JSON_SLIPS: [RegExp, string][] = [
  [/[“”]/, 'It has curly quotes.'],
  [/:\s*\d+,\d/, 'It has a decimal comma.'],
  [/,\s*([}\]]|$)/, 'It has a comma after its last value.'],
  [/:\s*-?(NaN|Infinity|True|False|None)\b/, 'NaN, Infinity, True, False and None need quotes.'],
];
const isEmpty = (line = '') => !/[^\s,;|"]/.test(line);
const isName = (cell: string) => /^[A-Za-z_]\w*$/.test(cell);

type Place = (line?: number) => Spot;
interface Row {
  line: number;
  cells: string[];
}

/** A CSV, TSV or JSONL file, told apart by content. Values stay exactly as typed. */
export function readSweepTable(path: string): SweepSpec {
  const text = readTextFile(path, path, 'invalid_job', LARGEST_TABLE);
  const at: Place = (line) => new Spot({ code: 'invalid_job', place: () => (line ? `${path}:${line}` : path) });
  checkLength(text, at());
  return /^\s*[{[]/.test(text.replace(/^(\s*(#|\/\/).*\n)+/, '')) ? readJson(text, at) : readSeparated(text, at);
}

/** Refuses a huge table before its lines are split. A row can span lines, so the exact check comes later. */
function checkLength(text: string, spot: Spot): void {
  let lines = 0;
  for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', end + 1)) lines++;
  if (lines <= MOST_LINES) return;
  const hint = 'A sweep can have 100,000 tasks. Split it into several runs, or give each task more work.';
  throw spot.error(`This table has ${lines} lines.`, hint, 'too_large');
}

function readJson(text: string, at: Place): SweepSpec {
  const whole = /^\s*\[/.test(text);
  const lines = (whole ? [text] : text.split('\n')).map((json, index) => ({ json, line: index + 1 }));
  const filled = lines.filter(({ json }) => !/^\s*(#|\/\/|$)/.test(json));
  checkTaskCount(filled.length, at());
  const rows = filled.flatMap(({ json, line }) =>
    [parseKeepingNumbers(json, at(line))].flat().map((row) => {
      if (!isMap(row)) throw at(line).error('A row must be a JSON object.', 'Write it like {"lr": 0.1, "seed": 1}.');
      const cells = Object.entries(row).map(([name, value]) => {
        if (typeof value !== 'string' || value.includes('\0')) {
          throw at(line).error(`${quoted(name)} is not a single value.`, 'Write it as a string or a number.');
        }
        return [sweepName(name.trim(), at(line)), value];
      });
      return { line, values: Object.fromEntries(cells) };
    }),
  );
  const values = rows.map((row) => row.values);
  return fromRows(values, at(), (index) => at(rows[index]?.line));
}

/** JSON.parse would turn 1.10 into 1.1, and keep only the last of two equal keys. */
function parseKeepingNumbers(json: string, spot: Spot): unknown {
  try {
    JSON.parse(json);
  } catch {
    const cause = JSON_SLIPS.find(([pattern]) => pattern.test(json))?.[1] ?? '';
    throw spot.error(
      `This is not valid JSON. ${cause}`.trim(),
      'Write one object a line, like {"lr": 0.1, "seed": 1}.',
    );
  }
  const keys = new Set<string>();
  const asText = json.replace(/("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[\w.+-]+|\{/g, (token, string, colon) => {
    if (token === '{') keys.clear();
    if (colon && keys.has(string)) throw spot.error(`Duplicate key ${string}.`, 'Keep one of them.');
    if (colon) keys.add(string);
    return string || token === '{' ? token : `"${token}"`;
  });
  return JSON.parse(asText);
}

function readSeparated(original: string, at: Place): SweepSpec {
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
  const headerSpot = at(start + header.line);
  const names = columns.map((column) => sweepName(header.cells[column]?.trim() ?? '', headerSpot));
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw headerSpot.error(`Duplicate column ${twice}.`, 'Keep one of them.');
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

/** The header is the first line as wide as the table, which passes over titles. */
function findHeader(lines: string[], separators: string[]): { separator: string; start: number } {
  const sample = [...lines.slice(0, 50).entries()].filter(([, line]) => !isEmpty(line) && !line.startsWith('#'));
  const cellsOf = (line: string, separator: string) =>
    line
      .replace(/"[^"]*"/g, (cell) => cell.slice(1, -1).replaceAll(separator, ' '))
      .split(separator)
      .map((cell) => cell.trim())
      .filter(Boolean);
  const top = sample.slice(0, 6);
  for (const fits of [(cells: string[]) => cells.every(isName), (cells: string[]) => cells.some(isName)]) {
    for (const [position, [start, line]] of top.entries()) {
      const separator = separators.find((each) => cellsOf(line, each).length > 1 && fits(cellsOf(line, each)));
      if (!separator) continue;
      // A line as wide, with no gap under it, is a faulty header and not a title: passing over it would lose a task.
      const width = cellsOf(line, separator).length;
      const setApart = (index: number) => isEmpty(lines[index + 1]) && !isEmpty(lines[start + 1]);
      const above = top
        .slice(0, position)
        .find(([index, each]) => cellsOf(each, separator).length >= width && !setApart(index));
      return { separator, start: above?.[0] ?? start };
    }
  }
  const [first, second] = sample;
  const titled = first && second && !cellsOf(first[1], ',').every(isName) && isEmpty(lines[first[0] + 1]);
  return { separator: separators[0] ?? ',', start: (titled ? second : first)?.[0] ?? 0 };
}

function parseRows(text: string, delimiter: string, at: Place): Row[] {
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
        if (rows.length > MOST_TASKS + 1) checkTaskCount(text.trim().split('\n').length - 1, at());
        return null;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const line = error.code === 'CSV_QUOTE_NOT_CLOSED' ? (rows.at(-1)?.line ?? 0) + 1 : Number(error.lines);
    throw at(line).error('A quote is not closed, or text follows it.', 'Inside quotes, write " twice.');
  }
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
  return rows;
}

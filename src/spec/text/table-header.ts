// Finds the header of a CSV or TSV table, and tells a header from a row of values.
import { isIdentifier, isNumber } from '../sweep/names.js';

const SAMPLE_LINES = 50;
/** The header is among this many lines that are neither empty nor comments. */
const TOP_LINES = 6;

export const isEmptyLine = (line = ''): boolean => !/[^\s,;|"]/.test(line);

export interface HeaderPlace {
  separator: string;
  /** The position of its line. */
  start: number;
}

type Line = [position: number, text: string];

/** Titles and comments above the header are skipped. The header itself may start with `#`. */
export function findHeader(lines: string[], separators: string[]): HeaderPlace {
  const first = lines.findIndex((line) => !isEmptyLine(line) && !line.startsWith('#'));
  const from = Math.max(0, first);
  const sample = lines
    .slice(from, from + SAMPLE_LINES)
    .map((line, at): Line => [from + at, line])
    .filter(([, line]) => !isEmptyLine(line) && !line.startsWith('#'));
  if (first < 0) {
    // Every line starts with #.
    const start = Math.max(
      0,
      lines.findIndex((line) => !isEmptyLine(line)),
    );
    return { separator: separators.find((each) => lines[start]?.includes(each)) ?? ',', start };
  }
  const uses = (separator: string) => sample.filter(([, line]) => cellsOf(line, separator).length > 1).length;
  const byUse = separators.toSorted((a, b) => uses(b) - uses(a));
  const marked = findMarkedHeader(lines, sample, byUse);
  if (marked) return marked;
  const plain = findPlainHeader(lines, sample, byUse);
  // A marked header may also stand between a title and the rows.
  const rows = sample.filter(([position]) => position >= plain.start);
  const underTitle = findMarkedHeader(lines, rows, byUse);
  return underTitle && underTitle.start > first ? underTitle : plain;
}

/** A quick split that is good enough to judge a line by. Empty cells are left out. */
function cellsOf(line: string, separator: string): string[] {
  return allCellsOf(line, separator).filter(Boolean);
}

function allCellsOf(line: string, separator: string): string[] {
  return line
    .replace(/"[^"]*"/g, (cell) => cell.slice(1, -1).replaceAll(separator, ' '))
    .split(separator)
    .map((cell) => cell.trim());
}

/** A header line without its `#`. A `#` that is a cell by itself is the name of a column of row numbers. */
export const withoutMark = (line: string, separator: string): string =>
  allCellsOf(line, separator)[0] === '#' ? line : line.replace(/^("?)# */, '$1');

/** A line such as `#sample<TAB>fastq` above the first row, as many tools of biology write it. */
function findMarkedHeader(lines: string[], sample: Line[], separators: string[]): HeaderPlace | undefined {
  const [firstPosition = 0, firstLine = ''] = sample[0] ?? [];
  const separator = separators.find((each) => firstLine.includes(each)) ?? separators[0] ?? ',';
  const rows = sample.map(([, line]) => allCellsOf(line, separator));
  const [first = [], ...rest] = rows;
  // Under a title, the table is wider than its first line.
  if (rest.some((row) => row.length > first.length)) return undefined;
  const hasNoOwnHeader = findValueIn(first, rest) !== undefined;
  if (!hasNoOwnHeader && countHeadings(first, rest).overNumbers > 0) return undefined;

  let fallback: HeaderPlace | undefined;
  for (let start = firstPosition - 1; start >= Math.max(0, firstPosition - SAMPLE_LINES); start--) {
    const line = lines[start] ?? '';
    if (!/^#(?!#)/.test(line)) continue;
    const cells = allCellsOf(withoutMark(line, separator), separator);
    const areNames = cells.every((cell) => /^[^:=]*$/.test(cell) && cell.split(' ').length <= 4) && cells.some(Boolean);
    if (cells.length !== first.length || !areNames) continue;
    if (findValueIn(cells, rows) !== undefined) {
      // It is a row that was commented out, unless the table has no other header.
      if (hasNoOwnHeader && /^#\S/.test(line) && !cells.some(isPlainValue)) fallback = { separator, start };
      continue;
    }
    if (cells.every((cell, column) => cell.toLowerCase() === first[column]?.toLowerCase())) return undefined;
    // With spaces, it may be a sentence that happens to have the right number of commas.
    const mayBeProse =
      cells.length === 1 ? / /.test(line) : separator === ',' && /, /.test(line) && !/, /.test(firstLine);
    if (hasNoOwnHeader || !mayBeProse) return { separator, start };
  }
  return fallback;
}

/** The header is the first line as wide as the table. */
function findPlainHeader(lines: string[], sample: Line[], separators: string[]): HeaderPlace {
  const top = sample.slice(0, TOP_LINES);
  // Prefer a line in which every cell is a plain name. Other names, such as `Weight, kg`, may hold a separator.
  const isInRows = (separator: string) => separator === separators[0] || sample.at(-1)?.[1].includes(separator);
  const staysWide = (position: number) => top.slice(position).every(([, line]) => /[,\t;|]/.test(line));
  const tests: ((cells: string[], separator: string, position: number) => boolean | undefined)[] = [
    (cells) => cells.every(isIdentifier),
    (cells, separator) => isInRows(separator) && cells.some(isIdentifier),
    (_, separator, position) => isInRows(separator) && staysWide(position),
  ];
  for (const fits of tests) {
    for (const [position, [start, line]] of top.entries()) {
      const separator = separators.find(
        (each) => cellsOf(line, each).length > 1 && fits(cellsOf(line, each), each, position),
      );
      if (!separator) continue;
      const cells = cellsOf(line, separator);
      const below = sample.slice(position + 1).map(([, each]) => cellsOf(each, separator));
      const isRow = findValueIn(cells, below) !== undefined;
      const above = top.slice(0, position).find(([index, each]) => {
        // An earlier line as wide, with no gap under it, is the header and not a title. Skipping it would lose a task.
        const isSetApart = isEmptyLine(lines[index + 1]) && !isEmptyLine(lines[start + 1]) && !isRow;
        if (cellsOf(each, separator).length >= cells.length) return !isSetApart;
        // So is `prompt` above `a cat, sitting`.
        return !isSetApart && /^[a-z_]\w*$/.test(each.trim()) && !cells.every(isIdentifier);
      });
      return { separator, start: above?.[0] ?? start };
    }
  }
  // The table has one column.
  const [first, second, ...others] = sample;
  const isTitle = first && second && !cellsOf(first[1], ',').every(isIdentifier) && isEmptyLine(lines[first[0] + 1]);
  const values = others.map(([, line]) => [line]);
  const titled = isTitle && values.length > 0 && findValueIn([second[1]], values) === undefined;
  return { separator: separators[0] ?? ',', start: (titled ? second : first)?.[0] ?? 0 };
}

/** `s1` and `s22` have one form. So have `a.fq` and `b.fq`, and any two paths. Plain words have none. */
function formOf(cell: string): string | undefined {
  if (/^[~.]*\/|:\/\/|\/.*[/.]/.test(cell)) return 'path';
  return /\.[a-z]\w{0,7}$/i.exec(cell)?.[0] ?? (/\d/.test(cell) ? cell.replace(/\d+/g, '0') : undefined);
}

const FILE_NAME =
  /\.(fa|fq|fast[aq]|[bs]am|cram|vcf|bed|gz|zip|txt|[ct]sv|json|ya?ml|png|jpe?g|tiff?|wav|nii|h5|pt|np[yz])$/i;

const isPlainValue = (cell: string) => isNumber(cell) || FILE_NAME.test(cell);

/** A cell of this line that is a value and not a name: a number, a file's name, or one like those in its column. */
export function findValueIn(cells: string[], below: string[][]): string | undefined {
  const sample = below.slice(0, SAMPLE_LINES);
  return cells.find((cell, column) => {
    if (isNumber(cell) || /^[-+]?\d[\d.,:/ T-]*%?$|^[~.]*\/|:\/\//.test(cell)) return true;
    const form = formOf(cell);
    const others = sample.map((row) => row[column] ?? '').filter((other) => other !== cell);
    if (FILE_NAME.test(cell)) return others.every((other) => other.includes('.'));
    return form !== undefined && others.some((other) => formOf(other) === form);
  });
}

const STANDS_FOR_A_NUMBER = /^(none|null|na|n\/a|nan|[-+]?inf|auto|default|true|false|off|all|max|full|random)$/i;

/** In how many columns this line has a word, where all rows below have numbers, or have numbers, ids or files. */
export function countHeadings(cells: string[], below: string[][]): { overNumbers: number; overValues: number } {
  const sample = below.slice(0, SAMPLE_LINES);
  const isWord = (cell: string) => /\p{L}/u.test(cell) && !isNumber(cell) && !STANDS_FOR_A_NUMBER.test(cell);
  const count = (isValue: (cell: string) => boolean) =>
    cells.filter((cell, column) => cell && !isValue(cell) && sample.every((row) => isValue(row[column] ?? ''))).length;
  const areHeadings = cells.every((cell) => !cell || isWord(cell)) && findValueIn(cells, sample) === undefined;
  if (sample.length === 0 || !areHeadings) return { overNumbers: 0, overValues: 0 };
  return { overNumbers: count(isNumber), overValues: count((cell) => formOf(cell) !== undefined) };
}

import { colors } from '../colors.js';
import { oneLine } from '../escapes.js';

const GAP = '  ';
/** Columns that may shrink are first cut to this width. If that is too wide, optional columns are left out. */
const READABLE_WIDTH = 16;
/** If the table is still too wide, they are cut to this width. */
const NARROW_WIDTH = 8;
/** As a last resort, every column is cut to this width. */
const MIN_WIDTH = 2;

export interface Column<Row> {
  title: string;
  text(row: Row): string | number | null | undefined;
  color?(row: Row): (text: string) => string;
  alignRight?: boolean;
  /** When the table is too wide, columns with higher numbers are cut first. One without a number is cut last. */
  shrink?: number;
  /** It is left out when cutting the others is not enough. */
  optional?: boolean;
  /** It is never cut. A table with such a column may be wider than the terminal. */
  isWhole?: boolean;
}

interface SizedColumn<Row> extends Column<Row> {
  /** The title, then the text of each row. */
  cells: string[];
  width: number;
}

type Measure = (text: string) => number;

/** Aligned lines that fit the width. Columns that are empty in every row are left out. */
export async function table<Row>(
  columns: Column<Row>[],
  rows: readonly Row[],
  maxWidth = terminalWidth(),
): Promise<string[]> {
  const cellsOf = (column: Column<Row>) =>
    [column.title, ...rows.map((row) => `${column.text(row) ?? ''}`)].map(oneLine);
  const filled = columns
    .map((column) => ({ ...column, cells: cellsOf(column) }))
    .filter(({ cells }) => cells.slice(1).some(Boolean));
  const measure = await measureFor(filled.flatMap(({ cells }) => cells));
  const widest = (cells: string[]) => cells.reduce((width, cell) => Math.max(width, measure(cell)), 0);
  const sized = filled.map((column) => ({ ...column, width: widest(column.cells) }));
  const fitted = fitColumns(sized, maxWidth);

  const line = (index: number, colorOf: (column: Column<Row>) => ((text: string) => string) | undefined) => {
    const cells = fitted.map((column) => {
      const text = truncate(column.cells[index] ?? '', column.width, measure);
      const colored = text && (colorOf(column)?.(text) ?? text);
      const padding = ' '.repeat(column.width - measure(text));
      return column.alignRight ? padding + colored : colored + padding;
    });
    return cells.join(GAP).trimEnd();
  };
  const heading = line(0, () => colors.bold);
  return [heading, ...rows.map((row, index) => line(index + 1, (column) => column.color?.(row)))];
}

function terminalWidth(): number {
  return (process.stdout.isTTY && process.stdout.columns) || Number(process.env.COLUMNS) || Infinity;
}

const tableWidth = (widths: number[]) => widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length);

function fitColumns<Row>(columns: SizedColumn<Row>[], maxWidth: number): SizedColumn<Row>[] {
  const readableWidth = ({ shrink, width }: SizedColumn<Row>) => (shrink ? Math.min(width, READABLE_WIDTH) : width);
  let kept = columns;
  for (const column of columns.toReversed()) {
    if (column.optional && tableWidth(kept.map(readableWidth)) > maxWidth)
      kept = kept.filter((each) => each !== column);
  }
  for (const column of kept) if (!column.isWhole) column.width = Math.min(column.width, maxWidth);

  // Takes a character at a time from the column with the highest priority, and among those from the widest.
  const shrinkTo = (floor: number, priority: (column: Column<Row>) => number) => {
    while (tableWidth(kept.map(({ width }) => width)) > maxWidth) {
      const candidates = kept.filter((column) => priority(column) > 0 && column.width > floor);
      const [first] = candidates.sort((a, b) => priority(b) - priority(a) || b.width - a.width);
      if (!first) return;
      first.width--;
    }
  };
  shrinkTo(READABLE_WIDTH, ({ shrink = 0 }) => shrink);
  shrinkTo(NARROW_WIDTH, ({ shrink = 0 }) => shrink);
  if (!kept.some(({ isWhole }) => isWhole)) shrinkTo(MIN_WIDTH, () => 1);
  return kept;
}

function truncate(text: string, width: number, measure: Measure): string {
  if (measure(text) <= width) return text;
  let kept = '';
  for (const character of text) {
    if (measure(kept + character) >= width) break;
    kept += character;
  }
  return `${kept}…`;
}

/** string-width takes longer to load than most commands take to run, so it is loaded only for text that needs it. */
async function measureFor(texts: string[]): Promise<Measure> {
  const isAscii = (text: string) => /^[ -~…]*$/.test(text);
  if (texts.every(isAscii)) return (text) => text.length;
  const { default: stringWidth } = await import('string-width');
  return (text) => (isAscii(text) ? text.length : stringWidth(text));
}

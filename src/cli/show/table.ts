import { colors, oneLine } from '../terminal.js';

const GAP = '  ';
const NARROWEST = 8;

export interface Column<Row> {
  title: string;
  text(row: Row): string | number | null | undefined;
  paint?(row: Row): (text: string) => string;
  right?: boolean;
  /** When the table is too wide, higher numbers are cut first. Without one, the column stays whole. */
  shrink?: number;
  /** It is left out when cutting the others is not enough. */
  optional?: boolean;
}

export function terminalWidth(): number {
  return (process.stdout.isTTY && process.stdout.columns) || Number(process.env.COLUMNS) || Infinity;
}

/** Aligned lines that fit the width. Columns that are empty in every row are left out. */
export async function table<Row>(
  columns: Column<Row>[],
  rows: readonly Row[],
  width = terminalWidth(),
): Promise<string[]> {
  const filled = columns
    .map((column) => ({
      column,
      cells: [column.title, ...rows.map((row) => `${column.text(row) ?? ''}`)].map(oneLine),
    }))
    .filter(({ cells }) => cells.some((cell, index) => index > 0 && cell));
  const measure = await measurer(filled.flatMap(({ cells }) => cells));
  const sized = filled.map((each) => ({
    ...each,
    width: each.cells.reduce((most, cell) => Math.max(most, measure(cell)), 0),
  }));
  const fitted = fit(sized, width);
  return [undefined, ...rows].map((row, index) =>
    fitted
      .map(({ column, cells, width }) => {
        const text = cut(cells[index] ?? '', width, measure);
        const painted = text && (row === undefined ? colors.bold(text) : (column.paint?.(row)(text) ?? text));
        const padding = ' '.repeat(width - measure(text));
        return column.right ? padding + painted : painted + padding;
      })
      .join(GAP)
      .trimEnd(),
  );
}

function fit<T extends { column: Pick<Column<never>, 'shrink' | 'optional'>; width: number }>(
  all: T[],
  width: number,
): T[] {
  const total = (columns: T[], size: (each: T) => number) =>
    columns.reduce((sum, each) => sum + size(each) + GAP.length, -GAP.length);
  const least = (each: T) => (each.column.shrink ? Math.min(each.width, 2 * NARROWEST) : each.width);
  const kept = [...all];
  for (const each of all.toReversed()) {
    if (each.column.optional && total(kept, least) > width) kept.splice(kept.indexOf(each), 1);
  }
  const narrow = (floor: number, order: (each: T) => number) => {
    for (let excess = total(kept, (each) => each.width) - width; excess > 0; excess--) {
      const candidates = kept.filter((each) => order(each) > 0 && each.width > floor);
      const [first] = candidates.sort((a, b) => order(b) - order(a) || b.width - a.width);
      if (!first) return;
      first.width--;
    }
  };
  for (const each of kept) each.width = Math.min(each.width, width);
  for (const floor of [2 * NARROWEST, NARROWEST]) narrow(floor, (each) => each.column.shrink ?? 0);
  narrow(2, () => 1);
  return kept;
}

function cut(text: string, width: number, measure: (text: string) => number): string {
  if (measure(text) <= width) return text;
  let kept = '';
  for (const character of text) {
    if (measure(kept + character) >= width) break;
    kept += character;
  }
  return `${kept}…`;
}

/** The tables of character widths take longer to load than most commands take to run. */
async function measurer(texts: string[]): Promise<(text: string) => number> {
  const isNarrow = (text: string) => /^[ -~…]*$/.test(text);
  if (texts.every(isNarrow)) return (text) => text.length;
  const { default: stringWidth } = await import('string-width');
  return (text) => (isNarrow(text) ? text.length : stringWidth(text));
}

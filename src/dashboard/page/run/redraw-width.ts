import { withoutEscapes } from '../format.js';

/** A carriage return, a backspace, a newline, or the escape sequence that moves up some lines or to a column. */
const MOVE = /(\r*\n|\r|\x08|\x1b\[\d*[AFG])/;
const WIDE =
  /[\p{Script=Han}\p{Script=Hangul}\p{Script=Hiragana}\p{Script=Katakana}\p{Emoji_Presentation}\u3000-\u303f\uff00-\uff60]/gu;
const TAB_COLUMNS = 8;
/** No display that redraws itself is taller. */
const REMEMBERED_LINES = 200;

const widthOf = (text: string) =>
  withoutEscapes(text).replace(WIDE, '..').replaceAll('\t', ' '.repeat(TAB_COLUMNS)).length;

/**
 * Finds the widest line that a log redraws, as a progress bar does.
 * A terminal goes back by rows and not by lines, so on a narrower one each redraw would leave a row behind.
 */
export class RedrawWidth {
  columns = 0;
  /** The widths of the last finished lines. */
  #above: number[] = [];
  #column = 0;
  #isRedrawing = false;

  add(text: string): void {
    // Splitting puts the moves at the odd positions.
    for (const [at, part] of text.split(MOVE).entries()) {
      if (at % 2 === 0) this.#column += widthOf(part);
      else if (part.endsWith('\n')) this.#endLine();
      else this.#moveBack(part);
      if (this.#isRedrawing) this.columns = Math.max(this.columns, this.#column);
    }
  }

  #endLine(): void {
    this.#above.push(this.#column);
    if (this.#above.length > REMEMBERED_LINES) this.#above.shift();
    this.#column = 0;
    this.#isRedrawing = false;
  }

  #moveBack(move: string): void {
    const linesUp = /[AF]$/.test(move) ? Number(move.slice(2, -1)) || 1 : 0;
    const passed = linesUp > 0 ? this.#above.splice(-linesUp) : [];
    this.columns = Math.max(this.columns, this.#column, ...passed);
    this.#column = move === '\b' ? Math.max(0, this.#column - 1) : 0;
    this.#isRedrawing = true;
  }
}

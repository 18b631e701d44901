import { Terminal } from '@xterm/xterm';
import { RedrawWidth } from './redraw-width.js';

const ROWS = { minimum: 6, usual: 17 };
/** Each row takes memory for all of its columns. */
const COLUMNS = { minimum: 20, maximum: 1000 };
/** How much of the window's height is left to the rest of the page. */
const RESERVED_PIXELS = { usual: 490, tall: 190 };
const FONT = { family: 'ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace', size: 12 };
const SCROLLBAR_WIDTH = 16;
const SIDEWAYS_PIXELS = 80;
const FULL_RESET = '\x1bc';
const THEME = {
  ...{ background: '#12151c', foreground: '#d7dce6', selectionBackground: '#3a4670' },
  ...{ red: '#ff8080', green: '#6fd69a', yellow: '#eec66a', blue: '#82aaff', magenta: '#d49cf5', cyan: '#67d4e0' },
};

/** A read-only terminal, so that colours and progress bars look as they would in a real one. It grows with the log. */
export class LogScreen {
  readonly #terminal = new Terminal({
    convertEol: true,
    disableStdin: true,
    cursorInactiveStyle: 'none',
    fontFamily: FONT.family,
    fontSize: FONT.size,
    lineHeight: 1.3,
    minimumContrastRatio: 4.5,
    reflowCursorLine: true,
    rows: ROWS.minimum,
    scrollback: 10_000,
    theme: { ...THEME, cursor: THEME.background },
    // A log is not trusted, so its hyperlinks do nothing.
    linkHandler: { activate() {} },
  });
  readonly #observer = new ResizeObserver(() => this.#fit());
  #redrawWidth = new RedrawWidth();
  /** Measured once, because a terminal that is out of sight is not drawn at its new size. */
  #cell: { width: number; height: number } | undefined;
  /** Only the user turns it off. The terminal's own position slips when it is resized out of sight. */
  #isFollowing = true;
  #isDisposed = false;
  #isTall = false;

  constructor(
    readonly box: HTMLElement,
    onMove: (view: { isAtEnd: boolean; lines: number; isCut: boolean; isWide: boolean }) => void,
  ) {
    const terminal = this.#terminal;
    terminal.open(box);
    terminal.textarea?.setAttribute('aria-label', 'Log output');
    terminal.attachCustomKeyEventHandler((event) => this.#scrollByKey(event));
    terminal.onRender(() => {
      const { viewportY, baseY, length } = terminal.buffer.active;
      if (this.#isFollowing && viewportY < baseY) terminal.scrollToBottom();
      onMove({
        isAtEnd: this.#isFollowing || viewportY >= baseY,
        lines: length,
        isCut: baseY > 0,
        isWide: box.scrollWidth > box.clientWidth,
      });
    });
    const element = terminal.element as HTMLElement;
    for (const type of ['wheel', 'keydown', 'touchmove', 'pointerdown', 'pointermove'] as const) {
      element.addEventListener(type, (event) => this.#letUserScroll(event), { capture: true, passive: true });
    }
    box.onscroll = () => this.#placeScrollbar();
    this.#observer.observe(box);
    this.#fit();
  }

  async write(text: string, clearFirst: boolean): Promise<void> {
    if (clearFirst) this.#redrawWidth = new RedrawWidth();
    this.#redrawWidth.add(text);
    this.#fit();
    await new Promise<void>((resolve) => this.#terminal.write(clearFirst ? FULL_RESET + text : text, resolve));
    this.#fit();
  }

  setTall(isTall: boolean): void {
    this.#isTall = isTall;
    this.#fit();
  }

  toEnd(): void {
    this.#isFollowing = true;
    this.#terminal.scrollToBottom();
  }

  dispose(): void {
    this.#isDisposed = true;
    this.#observer.disconnect();
    this.#terminal.dispose();
  }

  #fit(): void {
    const terminal = this.#terminal;
    const screen = this.box.querySelector('.xterm-screen');
    if (this.#isDisposed || !screen?.clientWidth) return;
    this.#cell ??= { width: screen.clientWidth / terminal.cols, height: screen.clientHeight / terminal.rows };
    const freeHeight = innerHeight - (this.#isTall ? RESERVED_PIXELS.tall : RESERVED_PIXELS.usual);
    const fitting = Math.floor((this.box.clientWidth - SCROLLBAR_WIDTH) / this.#cell.width);
    // A progress bar that does not fit is scrolled sideways.
    const columns = Math.max(COLUMNS.minimum, fitting, Math.min(this.#redrawWidth.columns, COLUMNS.maximum));
    const maxRows = Math.max(ROWS.usual, Math.floor(freeHeight / this.#cell.height));
    terminal.resize(columns, Math.min(maxRows, terminal.buffer.active.length));
    const { style } = terminal.element as HTMLElement;
    style.width = columns > fitting ? `${Math.ceil(columns * this.#cell.width) + SCROLLBAR_WIDTH}px` : '';
    this.#placeScrollbar();
    if (this.#isFollowing) terminal.scrollToBottom();
  }

  /** Keeps the terminal's scrollbar in sight while its right edge is not. */
  #placeScrollbar(): void {
    const { scrollWidth, scrollLeft, clientWidth, style } = this.box;
    style.setProperty('--out-of-sight', `${scrollWidth - scrollLeft - clientWidth}px`);
  }

  /** The log stays where this input leaves it, and follows again if that is its end. */
  #letUserScroll(event: Event): void {
    if (event instanceof PointerEvent && event.buttons === 0) return;
    if (event instanceof WheelEvent && event.deltaY >= 0 && this.#isFollowing) return;
    this.#isFollowing = false;
    const { active } = this.#terminal.buffer;
    const endBefore = active.baseY;
    requestAnimationFrame(() => {
      this.#isFollowing = active.viewportY >= Math.min(endBefore, active.baseY);
    });
  }

  /** Returning false keeps every key from the terminal, so Tab, copying and the page's shortcuts keep working. */
  #scrollByKey(event: KeyboardEvent): false {
    const { rows, buffer } = this.#terminal;
    const all = buffer.active.length;
    const lines = { ArrowUp: -1, ArrowDown: 1, PageUp: -rows, PageDown: rows, Home: -all, End: all }[event.key];
    if (lines && event.type === 'keydown') {
      event.preventDefault();
      this.#terminal.scrollLines(lines);
    }
    const pixels = { ArrowLeft: -SIDEWAYS_PIXELS, ArrowRight: SIDEWAYS_PIXELS }[event.key];
    if (pixels && event.type === 'keydown') this.box.scrollBy(pixels, 0);
    return false;
  }
}

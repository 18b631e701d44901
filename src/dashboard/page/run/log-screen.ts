import { Terminal } from '@xterm/xterm';

const ROWS = { minimum: 6, usual: 17 };
/** How much of the window's height is left to the rest of the page. */
const RESERVED_PIXELS = { usual: 490, tall: 190 };
const FONT = { family: 'ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace', size: 12 };
const SCROLLBAR_WIDTH = 16;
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
  #isDisposed = false;
  #isTall = false;

  constructor(
    readonly box: HTMLElement,
    onMove: (view: { isAtEnd: boolean; lines: number; isCut: boolean }) => void,
  ) {
    const terminal = this.#terminal;
    terminal.open(box);
    terminal.textarea?.setAttribute('aria-label', 'Log output');
    terminal.attachCustomKeyEventHandler((event) => this.#scrollByKey(event));
    terminal.onRender(() => {
      const { viewportY, baseY, length } = terminal.buffer.active;
      onMove({ isAtEnd: viewportY >= baseY, lines: length, isCut: baseY > 0 });
    });
    this.#observer.observe(box);
    this.#fit();
  }

  async write(text: string, clearFirst: boolean): Promise<void> {
    await new Promise<void>((resolve) => this.#terminal.write(clearFirst ? FULL_RESET + text : text, resolve));
    this.#fit();
  }

  setTall(isTall: boolean): void {
    this.#isTall = isTall;
    this.#fit();
  }

  toEnd(): void {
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
    const cellWidth = screen.clientWidth / terminal.cols;
    const cellHeight = screen.clientHeight / terminal.rows;
    const freeHeight = innerHeight - (this.#isTall ? RESERVED_PIXELS.tall : RESERVED_PIXELS.usual);
    const columns = Math.floor((this.box.clientWidth - SCROLLBAR_WIDTH) / cellWidth);
    const maxRows = Math.max(ROWS.usual, Math.floor(freeHeight / cellHeight));
    const rows = Math.min(maxRows, terminal.buffer.active.length);
    terminal.resize(Math.max(20, columns), rows);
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
    return false;
  }
}

import { randomUUID } from 'node:crypto';
import type { LogPiece } from './api-types.js';

/** So much of the end of a log is kept as it was written, and at times half as much again. */
export const RECENT_CHARACTERS = 1_000_000;
/** So much is kept of what came before that, with each progress bar in only its last state. */
const EARLIER_CHARACTERS = 400_000;

/** The end of a growing log, from which each tab takes what it has not seen. */
export class LogText {
  /** Tells this text's cursors from those of another. */
  readonly #generation = randomUUID();
  #earlier = '';
  #recent = '';
  /** How many characters were written before the recent ones. */
  #recentFrom = 0;
  #isCut = false;

  /** A cursor is `GENERATION.POSITION`, from the previous piece. */
  read(cursor: string | undefined): Omit<LogPiece, 'ended'> {
    const [generation, position] = cursor?.split('.') ?? [];
    const from = Number(position) - this.#recentFrom;
    const reset = generation !== this.#generation || !(from >= 0);
    return {
      cursor: `${this.#generation}.${this.#recentFrom + this.#recent.length}`,
      reset,
      text: reset ? this.#earlier + this.#recent : this.#recent.slice(from),
      cut: this.#isCut,
    };
  }

  /** Says that the log has more before this text. */
  markCut(): void {
    this.#isCut = true;
  }

  append(text: string): void {
    this.#recent += text;
    if (this.#recent.length <= 1.5 * RECENT_CHARACTERS) return;
    const moved = startOfEnd(this.#recent, RECENT_CHARACTERS);
    this.#earlier += this.#recent.slice(0, moved);
    this.#recent = this.#recent.slice(moved);
    this.#recentFrom += moved;
    if (this.#earlier.includes('\r')) this.#earlier = withoutOverdrawn(this.#earlier);
    if (this.#earlier.length <= EARLIER_CHARACTERS) return;
    this.#earlier = this.#earlier.slice(startOfEnd(this.#earlier, EARLIER_CHARACTERS));
    this.#isCut = true;
  }
}

/** Where the last `length` characters start. That is a line's start if one is near, so no escape sequence is split. */
function startOfEnd(text: string, length: number): number {
  const start = text.length - length;
  return start + text.slice(start, start + 10_000).search(/[\r\n]/) + 1;
}

/** Leaves out each state of a line that the next one covers. One with escape sequences may do more than draw. */
function withoutOverdrawn(text: string): string {
  const isCovered = (state: string, next = '') =>
    next.length >= state.length && !state.includes('\x1b') && !next.includes('\x1b');
  const shorten = (line: string) =>
    line
      .split('\r')
      .filter((state, at, states) => at === 0 || at === states.length - 1 || !isCovered(state, states[at + 1]))
      .join('\r');
  return text.split('\n').map(shorten).join('\n');
}

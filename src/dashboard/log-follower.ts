import { randomUUID } from 'node:crypto';
import { StringDecoder } from 'node:string_decoder';
import type { LogOptions, Run } from '../api/types.js';
import { sleep } from '../core/abort.js';
import { type LogPiece, TAIL_LINES } from './api-types.js';

const KEPT_CHARACTERS = 1_000_000;
const IDLE_MS = 10_000;
/** After a failure, reads report it for this long. Then a new follower tries again. */
const RETRY_MS = 5000;
/** A log that grows by more than `bytes` within `ms` is not read whole. After a pause, reading skips to its end. */
const FLOOD = { bytes: 32 * 1024 ** 2, ms: 30_000, pauseMs: 2000 };

export type LogSelection = Pick<LogOptions, 'task' | 'rank' | 'group' | 'attempt'>;

/** Follows a log once for all tabs. It keeps the end of the log, and stops when nobody has read it for a while. */
export class LogFollower {
  readonly #stop = new AbortController();
  readonly #idle = setTimeout(() => this.close(), IDLE_MS).unref();
  /** Changes whenever the text starts over, which makes the tabs' cursors invalid. */
  #generation = randomUUID();
  #text = '';
  /** How many characters came before the kept ones. */
  #dropped = 0;
  #ended = false;
  #failure: { error: unknown; at: number } | undefined;

  constructor(
    readonly run: Run,
    readonly selection: LogSelection,
    readonly onClose: () => void,
  ) {
    this.#follow().catch((error) => {
      this.#failure = { error, at: Date.now() };
    });
  }

  /** A cursor is `GENERATION.POSITION`, from the previous piece. */
  read(cursor: string | undefined): LogPiece {
    this.#idle.refresh();
    if (this.#failure) {
      if (Date.now() - this.#failure.at > RETRY_MS) this.close();
      throw this.#failure.error;
    }
    const [generation, position] = cursor?.split('.') ?? [];
    const from = Number(position) - this.#dropped;
    const reset = generation !== this.#generation || !(from >= 0);
    return {
      cursor: `${this.#generation}.${this.#dropped + this.#text.length}`,
      reset,
      text: reset ? this.#text : this.#text.slice(from),
      ended: this.#ended,
    };
  }

  close(): void {
    clearTimeout(this.#idle);
    this.#stop.abort();
    this.onClose();
  }

  async #follow(): Promise<void> {
    while (!(await this.#followUnlessFlooded())) await sleep(FLOOD.pauseMs, this.#stop.signal);
    this.#ended = true;
  }

  /** Resolves to true at the end of the log, or to false if the job writes too fast. */
  async #followUnlessFlooded(): Promise<boolean> {
    const decoder = new StringDecoder();
    const skip = new AbortController();
    const signal = AbortSignal.any([skip.signal, this.#stop.signal]);
    let recent: { since: number; bytes: number } | undefined;
    for await (const chunk of this.run.logs({ ...this.selection, follow: true, tail: TAIL_LINES, signal })) {
      const isFirstChunk = recent === undefined;
      if (isFirstChunk && this.#text) this.#startOver();
      // A character has up to 4 bytes.
      this.#append(decoder.write(chunk.subarray(-4 * KEPT_CHARACTERS)));
      if (recent && Date.now() - recent.since < FLOOD.ms) recent.bytes += chunk.length;
      else recent = { since: Date.now(), bytes: 0 };
      if (recent.bytes > FLOOD.bytes) {
        skip.abort();
        return false;
      }
    }
    this.#append(decoder.end());
    return true;
  }

  #startOver(): void {
    this.#generation = randomUUID();
    this.#text = '';
    this.#dropped = 0;
  }

  #append(text: string): void {
    this.#text += text;
    if (this.#text.length <= 1.5 * KEPT_CHARACTERS) return;
    const excess = this.#text.length - KEPT_CHARACTERS;
    // The cut is made at the start of a line if one is near, so that no escape sequence is cut in two.
    const cut = excess + this.#text.slice(excess, excess + 10_000).search(/[\r\n]/) + 1;
    this.#text = this.#text.slice(cut);
    this.#dropped += cut;
  }
}

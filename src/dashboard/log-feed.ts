import { randomUUID } from 'node:crypto';
import { StringDecoder } from 'node:string_decoder';
import { sleep } from '../abort.js';
import type { LogOptions, Run } from '../client/api.js';
import { type LogPiece, TAIL_LINES } from './protocol.js';

const KEPT_CHARACTERS = 1_000_000;
const IDLE_MS = 10_000;
const RETRY_MS = 5000;
/** A job that writes more than this in a while is not read whole: the feed skips to the end. */
const FLOOD = { bytes: 32 * 1024 ** 2, ms: 30_000, pauseMs: 2000 };

export type WhichLog = Pick<LogOptions, 'task' | 'rank' | 'group' | 'attempt'>;

/** One follower of a log for all tabs. It keeps the end of the log, and stops when nobody has read it for a while. */
export class LogFeed {
  readonly #stop = new AbortController();
  readonly #idle = setTimeout(() => this.close(), IDLE_MS).unref();
  #name = randomUUID();
  #text = '';
  /** How many characters came before the kept ones. */
  #dropped = 0;
  #ended = false;
  #failure: { error: unknown; at: number } | undefined;

  constructor(
    readonly run: Run,
    readonly which: WhichLog,
    readonly onClose: () => void,
  ) {
    this.#follow().catch((error) => {
      this.#failure = { error, at: Date.now() };
    });
  }

  read(cursor: string | undefined): LogPiece {
    this.#idle.refresh();
    if (this.#failure) {
      if (Date.now() - this.#failure.at > RETRY_MS) this.close();
      throw this.#failure.error;
    }
    const [name, position] = cursor?.split('.') ?? [];
    const from = Number(position) - this.#dropped;
    const reset = name !== this.#name || !(from >= 0);
    return {
      cursor: `${this.#name}.${this.#dropped + this.#text.length}`,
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
    while (!(await this.#keepUp())) await sleep(FLOOD.pauseMs, this.#stop.signal);
    this.#ended = true;
  }

  /** Returns false if the job writes too much for that. */
  async #keepUp(): Promise<boolean> {
    const decoder = new StringDecoder();
    const skip = new AbortController();
    const signal = AbortSignal.any([skip.signal, this.#stop.signal]);
    let recent: { since: number; bytes: number } | undefined;
    for await (const chunk of this.run.logs({ ...this.which, follow: true, tail: TAIL_LINES, signal })) {
      if (!recent && this.#text) [this.#name, this.#text, this.#dropped] = [randomUUID(), '', 0];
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

  #append(text: string): void {
    this.#text += text;
    if (this.#text.length <= 1.5 * KEPT_CHARACTERS) return;
    const excess = this.#text.length - KEPT_CHARACTERS;
    // From the start of a line, if there is one near, so that no escape sequence is cut in two.
    const cut = excess + this.#text.slice(excess, excess + 10_000).search(/[\r\n]/) + 1;
    this.#text = this.#text.slice(cut);
    this.#dropped += cut;
  }
}

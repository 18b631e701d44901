import { StringDecoder } from 'node:string_decoder';
import type { LogOptions, Run } from '../api/types.js';
import { sleep } from '../core/abort.js';
import { type LogPiece, TAIL_LINES } from './api-types.js';
import { LogText, RECENT_CHARACTERS } from './log-text.js';

/** `logs` looks for the last lines within this much of the end of each log. */
const TAIL_BYTES = TAIL_LINES * 1024;
/** A character has up to 4 bytes. */
const MOST_BYTES_AT_ONCE = 4 * RECENT_CHARACTERS;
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
  #text = new LogText();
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

  read(cursor: string | undefined): LogPiece {
    this.#idle.refresh();
    if (this.#failure) {
      if (Date.now() - this.#failure.at > RETRY_MS) this.close();
      throw this.#failure.error;
    }
    return { ...this.#text.read(cursor), ended: this.#ended };
  }

  close(): void {
    clearTimeout(this.#idle);
    this.#stop.abort();
    this.onClose();
  }

  async #follow(): Promise<void> {
    for (let hasSkipped = false; !(await this.#followUnlessFlooded(hasSkipped)); hasSkipped = true) {
      await sleep(FLOOD.pauseMs, this.#stop.signal);
    }
    this.#ended = true;
  }

  /** Resolves to true at the end of the log, or to false if the job writes too fast. */
  async #followUnlessFlooded(hasSkipped: boolean): Promise<boolean> {
    const decoder = new StringDecoder();
    const skip = new AbortController();
    const signal = AbortSignal.any([skip.signal, this.#stop.signal]);
    let recent: { since: number; bytes: number } | undefined;
    for await (const chunk of this.run.logs({ ...this.selection, follow: true, tail: TAIL_LINES, signal })) {
      const isFirstChunk = recent === undefined;
      if (isFirstChunk && hasSkipped) this.#text = new LogText();
      // The end of each log comes as one chunk. If that fills all the room for it, more came before.
      if (hasSkipped || chunk.length >= TAIL_BYTES) this.#text.markCut();
      this.#text.append(decoder.write(chunk.subarray(-MOST_BYTES_AT_ONCE)));
      if (recent && Date.now() - recent.since < FLOOD.ms) recent.bytes += chunk.length;
      else recent = { since: Date.now(), bytes: 0 };
      if (recent.bytes > FLOOD.bytes) {
        skip.abort();
        return false;
      }
    }
    this.#text.append(decoder.end());
    return true;
  }
}

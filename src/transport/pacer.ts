// ssh accepts megabytes at once, however slow the link is. Whatever follows them waits until they have gone: a Ctrl-C,
// and the requests and heartbeats of every other session on the connection. So bulk data goes out only a few seconds
// ahead of what the agent has confirmed.

const SECONDS_AHEAD = 3;
const MIN_WINDOW_BYTES = 32 * 1024;
const MAX_WINDOW_BYTES = 8 * 1024 * 1024;
/** Each piece costs the login node a few processes. */
const MAX_PIECE_BYTES = 512 * 1024;

/** This much is sent without waiting, before anything is known about the link. */
export const FIRST_WINDOW_BYTES = 128 * 1024;

interface SentPiece {
  bytes: number;
  sentAt: number;
  /** Its own bytes and those that were ahead of it. */
  queuedBytes: number;
}

/** Limits the unconfirmed bytes of one session to what its link carries in a few seconds. */
export class Pacer {
  readonly #unconfirmed: SentPiece[] = [];
  #unconfirmedBytes = 0;
  #windowBytes = FIRST_WINDOW_BYTES;
  #waiting: (() => void)[] = [];

  /** The size of the next piece. With two to a window, the link is busy while a confirmation travels. */
  get pieceBytes(): number {
    return Math.min(MAX_PIECE_BYTES, Math.floor(this.#windowBytes / 2));
  }

  get hasRoom(): boolean {
    return this.#unconfirmedBytes < this.#windowBytes;
  }

  get isIdle(): boolean {
    return this.#unconfirmed.length === 0;
  }

  recordSent(bytes: number): void {
    this.#unconfirmedBytes += bytes;
    this.#unconfirmed.push({ bytes, sentAt: performance.now(), queuedBytes: this.#unconfirmedBytes });
  }

  /** The oldest piece has arrived. */
  recordConfirmation(): void {
    const piece = this.#unconfirmed.shift();
    if (!piece) return;
    this.#unconfirmedBytes -= piece.bytes;
    const seconds = (performance.now() - piece.sentAt) / 1000;
    const carriedBytes = (piece.queuedBytes / seconds) * SECONDS_AHEAD;
    // A small piece that came quickly says little about the link, so only a late one shrinks the window.
    if (seconds > SECONDS_AHEAD || carriedBytes > this.#windowBytes) {
      this.#windowBytes = Math.min(Math.max(carriedBytes, MIN_WINDOW_BYTES), MAX_WINDOW_BYTES);
    }
    this.wake();
  }

  /** Resolves at the next confirmation, or at `wake`. */
  nextChange(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}

import { LinkWindow } from './link-window.js';

const MAX_WINDOW_BYTES = 8 * 1024 * 1024;
/** Each piece costs the login node a few processes. */
const MAX_PIECE_BYTES = 512 * 1024;

/** Holds a session's bulk data back until the agent has confirmed enough of what went before. */
export class Pacer {
  readonly #window = new LinkWindow(MAX_WINDOW_BYTES);
  /** Oldest first. */
  readonly #unconfirmed: ((hasArrived: boolean) => void)[] = [];
  readonly #waiting: (() => void)[] = [];

  /** The size of the next piece. With two to a window, the link is busy while a confirmation travels. */
  get pieceBytes(): number {
    return Math.min(MAX_PIECE_BYTES, Math.floor(this.#window.bytes / 2));
  }

  get hasRoom(): boolean {
    return this.#window.hasRoom;
  }

  get isIdle(): boolean {
    return this.#unconfirmed.length === 0;
  }

  recordSent(bytes: number): void {
    this.#unconfirmed.push(this.#window.track(bytes));
  }

  recordConfirmation(): void {
    this.#unconfirmed.shift()?.(true);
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

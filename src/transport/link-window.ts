// ssh takes megabytes at once, however slow the link is. Whatever follows them waits until they have gone: a Ctrl-C,
// and the requests and heartbeats of every other session on the connection. So in each direction, bulk data is kept to
// what the link carries in a few seconds.

const SECONDS_AHEAD = 3;
const MIN_WINDOW_BYTES = 32 * 1024;

/** This much may be under way before anything is known about the link. */
export const FIRST_WINDOW_BYTES = 128 * 1024;

/** Learns from the time that data takes how much of it may be under way in one direction. */
export class LinkWindow {
  #bytes = FIRST_WINDOW_BYTES;
  #bytesUnderWay = 0;

  constructor(readonly maxBytes: number) {}

  get bytes(): number {
    return this.#bytes;
  }

  get hasRoom(): boolean {
    return this.#bytesUnderWay < this.#bytes;
  }

  /** Notes that these bytes have set out. Call the result once, with whether they have arrived or never will. */
  track(bytes: number): (hasArrived: boolean) => void {
    const startedAt = performance.now();
    this.#bytesUnderWay += bytes;
    const queuedBytes = this.#bytesUnderWay;
    return (hasArrived) => {
      this.#bytesUnderWay -= bytes;
      if (hasArrived) this.#learn(queuedBytes, (performance.now() - startedAt) / 1000);
    };
  }

  #learn(bytes: number, seconds: number): void {
    const carriedBytes = Math.floor((bytes / seconds) * SECONDS_AHEAD);
    // A few bytes that came quickly say little about the link, so only late ones shrink the window.
    if (seconds > SECONDS_AHEAD || carriedBytes > this.#bytes) {
      this.#bytes = Math.min(Math.max(carriedBytes, MIN_WINDOW_BYTES), this.maxBytes);
    }
  }
}

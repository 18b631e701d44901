// How large files are read from the cluster.

export const PIECE_BYTES = 8 * 1024 * 1024;
/** One on the wire and one waiting for it. Among more, the wire would pick in any order, and stand idle after. */
export const PIECES_AHEAD = 2;

/** A finished request can stay reachable until V8's next full collection, which must not hold for its bytes. */
export function release(parts: Buffer[]): void {
  parts.length = 0;
}

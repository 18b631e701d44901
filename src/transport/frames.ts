// The wire format. Requests state their lengths; replies are fenced by the session's random boundary, because
// bash cannot cheaply know a length in advance, and because that makes banners and rc-file noise harmless.
import { SortieError } from '../errors.js';

export interface Frame {
  id: number;
  kind: string;
  /** The payload as it arrived, not copied into one buffer. */
  parts: Buffer[];
}

/** `ID OPERATION LENGTH...\n`, then the arguments' bytes. */
export function encodeRequest(id: number, operation: string, args: readonly string[]): Buffer {
  // bash would skip it, and take the start of the next request in its place.
  if (args.some((arg) => arg.includes('\0'))) {
    throw new SortieError('usage', 'A name or path holds a NUL character.', { hint: 'Remove it.' });
  }
  const bytes = args.map((arg) => Buffer.from(arg));
  return Buffer.concat([Buffer.from(`${[id, operation, ...bytes.map(({ length }) => length)].join(' ')}\n`), ...bytes]);
}

/** Reads `BOUNDARY ID KIND\n` PAYLOAD `BOUNDARY\n` from chunks split at any byte. A `boundary` frame replaces it. */
export class FrameReader {
  #boundary: Buffer;
  #held: Buffer = Buffer.alloc(0);
  #frame: Frame | undefined;

  constructor(boundary: string) {
    this.#boundary = Buffer.from(boundary);
  }

  read(chunk: Buffer): Frame[] {
    const frames: Frame[] = [];
    let rest = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk;
    for (;;) {
      const at = rest.indexOf(this.#boundary);
      const payloadEnd = at < 0 ? rest.length - this.#partialBoundaryLength(rest) : at;
      if (payloadEnd > 0) this.#frame?.parts.push(rest.subarray(0, payloadEnd));
      rest = rest.subarray(payloadEnd);
      const lineEnd = at < 0 ? -1 : rest.indexOf(10);
      if (lineEnd < 0) break;
      const [, id, kind] = rest.toString('latin1', this.#boundary.length, lineEnd).split(' ');
      const whole = kind === undefined ? this.#frame : undefined;
      if (whole?.kind === 'boundary') this.#boundary = Buffer.concat(whole.parts);
      else if (whole) frames.push(whole);
      this.#frame = kind === undefined ? undefined : { id: Number(id), kind, parts: [] };
      rest = rest.subarray(lineEnd + 1);
    }
    this.#held = rest;
    return frames;
  }

  #partialBoundaryLength(bytes: Buffer): number {
    for (let length = Math.min(bytes.length, this.#boundary.length - 1); length > 0; length--) {
      const start = bytes.length - length;
      if (bytes[start] === this.#boundary[0] && this.#boundary.compare(bytes, start, bytes.length, 0, length) === 0) {
        return length;
      }
    }
    return 0;
  }
}

// The wire format. A request states its length. A reply's frames are enclosed by the session's random boundary instead,
// because bash cannot cheaply know a length in advance. Whatever a banner or an rc file prints falls outside them.
import { gunzipSync } from 'node:zlib';
import { SortieError } from '../core/errors.js';
import type { FrameKind } from '../protocol/wire.js';

export interface Frame {
  id: number;
  kind: FrameKind;
  /** The payload as it arrived, not copied into one buffer. */
  parts: Buffer[];
}

/** The name of an operation or a control request, then its encoded arguments. */
export type RawRequest = readonly [name: string, ...args: string[]];

const NEWLINE = 10;

/** `ID NAME LENGTH...\n`, then the arguments' bytes. */
export function encodeRequest(id: number, [name, ...args]: RawRequest): Buffer {
  // bash would skip a NUL, and read the start of the next request to make up the length.
  if (args.some((arg) => arg.includes('\0'))) {
    throw new SortieError('usage', 'A name or path holds a NUL character.', { hint: 'Remove it.' });
  }
  const encoded = args.map((arg) => Buffer.from(arg));
  const header = [id, name, ...encoded.map(({ length }) => length)].join(' ');
  return Buffer.concat([Buffer.from(`${header}\n`), ...encoded]);
}

/**
 * Reads frames from chunks that may be split at any byte. A frame is `BOUNDARY ID KIND\n`, its payload, and
 * `BOUNDARY\n`. The payload of a `boundary` frame is the boundary of all later frames. With ` gzip` after the kind,
 * the payload is compressed.
 */
export class FrameReader {
  #boundary: Buffer;
  /** The end of the last chunk, if that may be the start of a boundary's line. */
  #heldBack: Buffer = Buffer.alloc(0);
  #openFrame: Frame | undefined;
  #isCompressed = false;

  constructor(boundary: string) {
    this.#boundary = Buffer.from(boundary);
  }

  /** Returns the frames that this chunk completes. */
  read(chunk: Buffer): Frame[] {
    const frames: Frame[] = [];
    let rest = this.#heldBack.length > 0 ? Buffer.concat([this.#heldBack, chunk]) : chunk;
    for (;;) {
      const boundaryAt = rest.indexOf(this.#boundary);
      const payloadEnd = boundaryAt < 0 ? rest.length - this.#partialBoundaryLength(rest) : boundaryAt;
      // Bytes outside a frame are dropped.
      if (payloadEnd > 0) this.#openFrame?.parts.push(rest.subarray(0, payloadEnd));
      rest = rest.subarray(payloadEnd);

      const lineEnd = boundaryAt < 0 ? -1 : rest.indexOf(NEWLINE);
      if (lineEnd < 0) break;
      const [, id, kind, encoding] = rest.toString('latin1', this.#boundary.length, lineEnd).split(' ');
      rest = rest.subarray(lineEnd + 1);
      if (kind === undefined) this.#closeFrame(frames);
      // A frame that is still open was cut short, and is dropped.
      else this.#openFrame = { id: Number(id), kind: kind as FrameKind, parts: [] };
      this.#isCompressed = encoding === 'gzip';
    }
    this.#heldBack = rest;
    return frames;
  }

  #closeFrame(completed: Frame[]): void {
    const frame = this.#openFrame;
    this.#openFrame = undefined;
    if (frame?.kind === 'boundary') this.#boundary = Buffer.concat(frame.parts);
    else if (frame) completed.push(...(this.#isCompressed ? decompressed(frame) : [frame]));
  }

  /** How many bytes at the end could be the start of a boundary. */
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

/** A frame that was cut short is dropped. Its operation was stopped, or fails. */
function decompressed(frame: Frame): Frame[] {
  try {
    return [{ ...frame, parts: [gunzipSync(Buffer.concat(frame.parts))] }];
  } catch {
    return [];
  }
}

export const lengthOf = (parts: readonly Buffer[]): number => parts.reduce((sum, { length }) => sum + length, 0);

export const textOf = (parts: Buffer[]): string => Buffer.concat(parts).toString();

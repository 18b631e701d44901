import { promisify } from 'node:util';
import { deflateRawSync, gzip, gzipSync } from 'node:zlib';
import { CHUNK_BYTES } from './read.js';

const IN_FLIGHT = 4;
const SMALL_BYTES = 64 * 1024;
const SAMPLES = 16;
const SAMPLE_BYTES = 1024;

/** Gzips each megabyte by itself, so that several cores work at once. Concatenated, the pieces are one valid gzip file. */
export async function* compress(pieces: Iterable<Buffer>): AsyncGenerator<Buffer> {
  const queue: Promise<Buffer>[] = [];
  for (const batch of batches(pieces)) {
    queue.push(gzipMember(batch));
    if (queue.length >= IN_FLIGHT) yield await (queue.shift() as Promise<Buffer>);
  }
  for (const member of queue) yield await member;
}

function* batches(pieces: Iterable<Buffer>): Generator<Buffer> {
  let batch: Buffer[] = [];
  let size = 0;
  for (const piece of pieces) {
    batch.push(piece);
    size += piece.length;
    if (size < CHUNK_BYTES) continue;
    yield Buffer.concat(batch, size);
    batch = [];
    size = 0;
  }
  if (size > 0) yield Buffer.concat(batch, size);
}

async function gzipMember(batch: Buffer): Promise<Buffer> {
  if (batch.length <= SMALL_BYTES) return gzipSync(batch, { level: 1 });
  // One output buffer for all of it, or zlib waits for the event loop after every 16 KB.
  return promisify(gzip)(batch, { level: isCompressible(batch) ? 1 : 0, chunkSize: batch.length + 1024 });
}

// Model weights and images do not shrink, and trying takes longer than sending them as they are.
function isCompressible(batch: Buffer): boolean {
  const step = Math.floor(batch.length / SAMPLES);
  const sample = Buffer.concat(
    Array.from({ length: SAMPLES }, (_, index) => batch.subarray(index * step, index * step + SAMPLE_BYTES)),
  );
  return deflateRawSync(sample, { level: 1 }).length < sample.length * 0.85;
}

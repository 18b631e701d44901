// Bringing files' bytes here: small ones many to a request, large ones in pieces. Requests are idempotent, so a
// lost connection costs only what was in flight.

import {
  closeSync,
  constants,
  fstatSync,
  ftruncateSync,
  openSync,
  readdirSync,
  rmSync,
  writev,
  writevSync,
} from 'node:fs';
import { posix } from 'node:path';
import { promisify } from 'node:util';
import { operations } from '../protocol/operations.js';
import { lengthOf } from '../transport/frames.js';
import { BATCH_BYTES, takeBatch } from './batches.js';
import { escapedList, onDisk, someNames } from './byte-paths.js';
import { pieceBytesOf, REQUESTS_IN_FLIGHT, timeReply } from './downlink.js';
import { attempt, type Failure, failureOf } from './failures.js';
import { fileWith, parseEntries, type RemoteFile, recordsIn, startsWithHash, type WantedFile } from './listing.js';
import { localHash, partialName } from './local.js';
import { readPieces } from './pieces.js';
import type { TransferServices } from './services.js';
import type { TransferOptions } from './types.js';

const TRIES = 3;
/** A batch is sent again if one of its files changes. So a file that may still grow goes alone, unless it is this small. */
const FRESH_BATCH_BYTES = 128 * 1024;

/** Where fetched files go. */
export interface Destination {
  /** The whole local path that the file is meant for. Its folder exists once this returns. */
  prepare(file: WantedFile): string;
  /** Takes the complete copy from its temporary path. */
  accept(file: WantedFile, partial: string): void;
  /** The files that cannot be read there or written here are added to these. */
  failures: Failure[];
}

export class Fetcher {
  readonly #services: TransferServices;
  readonly #options: TransferOptions;
  readonly #failure = new AbortController();
  readonly #signal: AbortSignal;
  /** The files that were deleted between the listing and their turn. */
  readonly #vanished: string[] = [];
  #bytes = 0;
  #totalBytes = 0;

  constructor(services: TransferServices, options: TransferOptions) {
    this.#services = services;
    this.#options = options;
    this.#signal = AbortSignal.any([this.#failure.signal, ...(options.signal ? [options.signal] : [])]);
  }

  async fetchAll(files: readonly WantedFile[], destination: Destination): Promise<void> {
    if (files.length === 0) return;
    this.#totalBytes = files.reduce((sum, { size }) => sum + size, 0);
    this.#advance(0);
    const small = files.filter(({ size }) => size <= BATCH_BYTES);
    const nextBatch = () => takeBatch(small, Math.min(pieceBytesOf(this.#services.agent), BATCH_BYTES));
    const work = async () => {
      for (let batch = nextBatch(); batch.length > 0; batch = nextBatch()) {
        const together = batch.filter((file) => !goesAlone(file));
        if (together.length > 0) await this.#fetchBatch(together, destination);
        for (const file of batch.filter(goesAlone)) await this.#fetchOne(file, destination);
      }
    };
    let workers: Promise<void>[] = [];
    try {
      while (small.length > 0) {
        workers = Array.from({ length: REQUESTS_IN_FLIGHT }, work);
        await Promise.all(workers);
        // The next file is more than the link is known to carry at once.
        for (const file of small.splice(0, 1)) await this.#fetchOne(file, destination);
      }
      for (const file of files) if (file.size > BATCH_BYTES) await this.#fetchOne(file, destination);
      this.#advance(this.#totalBytes - this.#bytes);
      if (this.#vanished.length > 0)
        this.#services.note(`Left out what was deleted meanwhile: ${someNames(this.#vanished)}.`);
    } finally {
      this.#failure.abort();
      await Promise.allSettled(workers);
    }
  }

  /** Hands a file's bytes to `take`, in order. Resolves to how the file looked after the last was read. */
  async read(file: WantedFile, from: number, take: (parts: Buffer[]) => unknown): Promise<RemoteFile | undefined> {
    this.#totalBytes ||= file.size;
    this.#advance(from);
    const pieces = readPieces(this.#services.agent, file.source, [from, file.size], { signal: this.#signal });
    try {
      for (;;) {
        const { done, value: parts } = await pieces.next();
        if (done) return entriesIn(parts)[0];
        await take(parts);
        this.#advance(lengthOf(parts));
      }
    } finally {
      await pieces.return([]);
    }
  }

  async #fetchBatch(batch: readonly WantedFile[], destination: Destination): Promise<void> {
    const total = batch.reduce((sum, { size }) => sum + size, 0);
    const { parts, now } = await this.#askForBatch(batch, total);
    const stamps = new Map(now.map(({ path, stamp }) => [path, stamp]));
    const steady = batch.filter(({ source, stamp }) => stamps.get(source) === stamp);
    if (steady.length < batch.length) {
      // A file changed meanwhile, so it is not known where each file's bytes begin.
      if (steady.length > 0) await this.#fetchBatch(steady, destination);
      for (const file of batch) if (!steady.includes(file)) await this.#fetchOne(file, destination);
    } else if (lengthOf(parts) !== total) {
      await this.#fetchInHalves(batch, destination);
    } else {
      storeBatch(batch, Buffer.concat(parts), destination);
      this.#advance(total);
    }
  }

  /** For a batch with a file that cannot be read. Halving finds it in a few requests. */
  async #fetchInHalves(batch: readonly WantedFile[], destination: Destination): Promise<void> {
    if (batch.length === 1) return this.#fetchOne(batch[0] as WantedFile, destination);
    const middle = Math.floor(batch.length / 2);
    await this.#fetchBatch(batch.slice(0, middle), destination);
    await this.#fetchBatch(batch.slice(middle), destination);
  }

  async #fetchOne(file: WantedFile, destination: Destination): Promise<void> {
    try {
      await this.#fetchUntilWhole(file, destination);
    } catch (error) {
      destination.failures.push(failureOf(file.path, error));
    }
  }

  /** A file that only grows arrives as it was when listed. One that is rewritten meanwhile is fetched again. */
  async #fetchUntilWhole(listed: WantedFile, destination: Destination): Promise<void> {
    let file = listed;
    for (let tries = 1; ; tries++) {
      const partial = partialOf(file, destination);
      if (file.size > BATCH_BYTES) removeOtherVersions(partial);
      const { now, size } = await this.#fill(partial, file);
      const isWhole = size === file.size && (now?.stamp === file.stamp || (await this.#beginsWith(file, partial)));
      // A small file that keeps changing is taken as one read found it, as cp would.
      const isGoodEnough = now && tries === TRIES && file.size <= BATCH_BYTES;
      if (isWhole || isGoodEnough) return destination.accept(fileWith(file, { size }), partial);
      rmSync(onDisk(partial));
      if (now?.type !== 'f') return void this.#vanished.push(file.path);
      if (tries === TRIES) return this.#services.note(`Left out ${someNames([file.path])}: it is being rewritten.`);
      this.#totalBytes += now.size;
      file = { ...now, path: file.path, source: file.source, isFresh: true };
    }
  }

  async #fill(partial: string, file: WantedFile): Promise<{ now: RemoteFile | undefined; size: number }> {
    const descriptor = openPartial(partial, constants.O_APPEND);
    try {
      if (fstatSync(descriptor).size > file.size) ftruncateSync(descriptor);
      const now = await this.read(file, fstatSync(descriptor).size, (parts) => writeInBackground(descriptor, parts));
      return { now, size: fstatSync(descriptor).size };
    } catch (error) {
      // Bytes are kept for the next try to build on.
      if (fstatSync(descriptor).size === 0) rmSync(onDisk(partial), { force: true });
      throw error;
    } finally {
      closeSync(descriptor);
    }
  }

  #beginsWith({ source, size }: WantedFile, partial: string): Promise<boolean> {
    const hash = localHash(partial, this.#signal);
    return startsWithHash(this.#services.agent, { source, length: size }, hash, this.#signal);
  }

  async #askForBatch(batch: readonly WantedFile[], total: number): Promise<{ parts: Buffer[]; now: RemoteFile[] }> {
    let now: RemoteFile[] = [];
    const onFrame = (_: string, parts: Buffer[]) => {
      now = entriesIn(parts);
    };
    const args = { paths: escapedList(batch.map(({ source }) => source)), limit: total + 1 };
    const { agent } = this.#services;
    const parts = await timeReply(agent, total, agent.call(operations.fetch, args, { signal: this.#signal, onFrame }));
    return { parts, now };
  }

  #advance(bytes: number): void {
    this.#bytes += bytes;
    this.#options.onProgress?.({ action: 'download', bytes: this.#bytes, totalBytes: this.#totalBytes });
  }
}

/** `bytes` are those of the files, one after another. */
function storeBatch(batch: readonly WantedFile[], bytes: Buffer, destination: Destination): void {
  let at = 0;
  for (const file of batch) {
    const content = bytes.subarray(at, at + file.size);
    at += file.size;
    attempt(destination.failures, file.path, () => {
      const partial = partialOf(file, destination);
      const descriptor = openPartial(partial, constants.O_TRUNC);
      try {
        writeAll(descriptor, [content]);
      } finally {
        closeSync(descriptor);
      }
      destination.accept(file, partial);
    });
  }
}

const goesAlone = ({ isFresh, size }: WantedFile) => isFresh === true && size > FRESH_BATCH_BYTES;

const entriesIn = (parts: Buffer[]): RemoteFile[] => parseEntries(recordsIn(Buffer.concat(parts))).entries;

const partialOf = (file: WantedFile, destination: Destination): string =>
  posix.join(posix.dirname(destination.prepare(file)), partialName(file.path, `${file.source} ${file.stamp}`));

export const openPartial = (path: string, flag: number): number =>
  openSync(onDisk(path), constants.O_WRONLY | constants.O_CREAT | constants.O_NOFOLLOW | flag, 0o600);

/** A write to a disk that is filling up stops short, and only the next one fails. */
function writeAll(descriptor: number, parts: Buffer[]): void {
  const written = parts.length > 0 ? writevSync(descriptor, parts) : 0;
  if (written < lengthOf(parts)) writeAll(descriptor, [Buffer.concat(parts).subarray(written)]);
}

/** Leaves this thread free to take the next piece off the wire. */
export async function writeInBackground(descriptor: number, parts: Buffer[]): Promise<void> {
  const { bytesWritten } = await promisify(writev)(descriptor, parts);
  if (bytesWritten < lengthOf(parts)) writeAll(descriptor, [Buffer.concat(parts).subarray(bytesWritten)]);
}

function removeOtherVersions(partial: string): void {
  const { dir, base, name } = posix.parse(partial);
  for (const other of readdirSync(onDisk(dir), 'latin1')) {
    if (other !== base && other.startsWith(name)) rmSync(onDisk(`${dir}/${other}`), { force: true });
  }
}

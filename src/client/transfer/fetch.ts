// Bringing files' bytes here: small ones many to a request, large ones in pieces. A request bears repeating, so a
// lost link costs only what was in flight.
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
import { lengthOf } from '../../transport/session.js';
import type { TransferOptions } from '../api.js';
import type { Site } from '../site.js';
import { type Entry, parseEntries, type Wanted } from './listing.js';
import { localHash, partialName } from './local.js';
import { escaped, escapedList, onDisk, someNames } from './names.js';
import { readPieces } from './pieces.js';

const BATCH_BYTES = 4 * 1024 * 1024;
const BATCH_FILES = 500;
const IN_FLIGHT = 3;
const TRIES = 3;

export interface Landing {
  /** The whole local path that the file is meant for. Its folder exists once this returns. */
  prepare(file: Wanted): string;
  /** Takes the complete copy from its temporary path. */
  accept(file: Wanted, partial: string): void;
}

export class Fetcher {
  readonly #site: Site;
  readonly #options: TransferOptions;
  readonly #failure = new AbortController();
  readonly #signal: AbortSignal;
  #bytes = 0;
  #totalBytes = 0;

  constructor(site: Site, options: TransferOptions) {
    this.#site = site;
    this.#options = options;
    this.#signal = AbortSignal.any([this.#failure.signal, ...(options.signal ? [options.signal] : [])]);
  }

  async fetchAll(files: readonly Wanted[], landing: Landing): Promise<void> {
    if (files.length === 0) return;
    this.#totalBytes = files.reduce((sum, { size }) => sum + size, 0);
    this.#advance(0);
    const batches = inBatches(files.filter(({ size }) => size <= BATCH_BYTES));
    const work = async () => {
      for (let batch = batches.shift(); batch; batch = batches.shift()) await this.#fetchBatch(batch, landing);
    };
    const workers = Array.from({ length: IN_FLIGHT }, work);
    try {
      await Promise.all(workers);
      for (const file of files) if (file.size > BATCH_BYTES) await this.#fetchOne(file, landing);
      this.#advance(this.#totalBytes - this.#bytes);
    } finally {
      this.#failure.abort();
      await Promise.allSettled(workers);
    }
  }

  /** Hands a file's bytes to `take`, in order. Resolves to how the file looked after the last was read. */
  async read(file: Wanted, from: number, take: (parts: Buffer[]) => unknown): Promise<Entry | undefined> {
    this.#totalBytes ||= file.size;
    this.#advance(from);
    const pieces = readPieces(this.#site, file.source, [from, file.size], { signal: this.#signal });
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

  async #fetchBatch(batch: readonly Wanted[], landing: Landing): Promise<void> {
    const total = batch.reduce((sum, { size }) => sum + size, 0);
    const { parts, now } = await this.#askForBatch(batch, total);
    const stamps = new Map(now.map(({ path, stamp }) => [path, stamp]));
    const steady = batch.filter(({ source, stamp }) => stamps.get(source) === stamp);
    if (steady.length < batch.length || lengthOf(parts) !== total) {
      // The bytes cannot be told apart any more.
      const again = new Set(steady.length < batch.length ? steady : []);
      if (again.size > 0) await this.#fetchBatch(steady, landing);
      for (const file of batch) if (!again.has(file)) await this.#fetchOne(file, landing);
      return;
    }
    const bytes = Buffer.concat(parts);
    let at = 0;
    for (const file of batch) {
      const partial = partialOf(file, landing);
      const descriptor = openPartial(partial, constants.O_TRUNC);
      try {
        writeAll(descriptor, [bytes.subarray(at, at + file.size)]);
      } finally {
        closeSync(descriptor);
      }
      at += file.size;
      landing.accept(file, partial);
    }
    this.#advance(total);
  }

  /** A file that only grows arrives as it was when listed. One that is rewritten meanwhile is fetched again. */
  async #fetchOne(listed: Wanted, landing: Landing): Promise<void> {
    let file = listed;
    for (let tries = 1; ; tries++) {
      const partial = partialOf(file, landing);
      if (file.size > BATCH_BYTES) removeOtherVersions(partial);
      const { now, size } = await this.#fill(partial, file);
      const isWhole = size === file.size && (now?.stamp === file.stamp || (await this.#beginsWith(file, partial)));
      // A small file that never holds still is taken as one read found it, as cp would.
      if (isWhole || (now && tries === TRIES && file.size <= BATCH_BYTES))
        return landing.accept({ ...file, size }, partial);
      rmSync(onDisk(partial));
      if (now?.type !== 'f') return;
      if (tries === TRIES) return this.#site.note(`Left out ${someNames([file.path])}: it is being rewritten.`);
      this.#totalBytes += now.size;
      file = { ...now, path: file.path, source: file.source };
    }
  }

  async #fill(partial: string, file: Wanted): Promise<{ now: Entry | undefined; size: number }> {
    const descriptor = openPartial(partial, constants.O_APPEND);
    try {
      if (fstatSync(descriptor).size > file.size) ftruncateSync(descriptor);
      const now = await this.read(file, fstatSync(descriptor).size, (parts) => writeInBackground(descriptor, parts));
      return { now, size: fstatSync(descriptor).size };
    } finally {
      closeSync(descriptor);
    }
  }

  async #beginsWith({ source, size }: Wanted, partial: string): Promise<boolean> {
    const [there, here] = await Promise.all([
      this.#site.link.request('op_hash_start', [escaped(source), `${size}`], { signal: this.#signal }),
      localHash(partial, this.#signal),
    ]);
    return there.startsWith(here);
  }

  async #askForBatch(batch: readonly Wanted[], total: number): Promise<{ parts: Buffer[]; now: Entry[] }> {
    let now: Entry[] = [];
    const onFrame = (_: string, parts: Buffer[]) => {
      now = entriesIn(parts);
    };
    const args = [escapedList(batch.map(({ source }) => source)), `${total + 1}`];
    const parts = await this.#site.link.requestBytes('op_fetch', args, { signal: this.#signal, onFrame });
    return { parts, now };
  }

  #advance(bytes: number): void {
    this.#bytes += bytes;
    this.#options.onProgress?.({ action: 'download', bytes: this.#bytes, totalBytes: this.#totalBytes });
  }
}

export function inBatches<T extends { size: number }>(files: readonly T[]): T[][] {
  const batches: T[][] = [];
  let room = -1;
  for (const file of files) {
    if (file.size > room || batches.at(-1)?.length === BATCH_FILES) {
      batches.push([]);
      room = BATCH_BYTES;
    }
    batches.at(-1)?.push(file);
    room -= file.size;
  }
  return batches;
}

const entriesIn = (parts: Buffer[]): Entry[] => parseEntries(Buffer.concat(parts).toString('latin1')).entries;

const partialOf = (file: Wanted, landing: Landing): string =>
  posix.join(posix.dirname(landing.prepare(file)), partialName(file.path, `${file.source} ${file.stamp}`));

const openPartial = (path: string, flag: number): number =>
  openSync(onDisk(path), constants.O_WRONLY | constants.O_CREAT | constants.O_NOFOLLOW | flag, 0o600);

/** A write to a disk that is filling up stops short, and only the next one fails. */
function writeAll(descriptor: number, parts: Buffer[]): void {
  const written = parts.length > 0 ? writevSync(descriptor, parts) : 0;
  if (written < lengthOf(parts)) writeAll(descriptor, [Buffer.concat(parts).subarray(written)]);
}

/** Leaves this thread free to take the next piece off the wire. */
async function writeInBackground(descriptor: number, parts: Buffer[]): Promise<void> {
  const { bytesWritten } = await promisify(writev)(descriptor, parts);
  if (bytesWritten < lengthOf(parts)) writeAll(descriptor, [Buffer.concat(parts).subarray(bytesWritten)]);
}

function removeOtherVersions(partial: string): void {
  const { dir, base, name } = posix.parse(partial);
  for (const other of readdirSync(onDisk(dir), 'latin1')) {
    if (other !== base && other.startsWith(name)) rmSync(onDisk(`${dir}/${other}`), { force: true });
  }
}

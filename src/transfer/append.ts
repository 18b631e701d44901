// Bringing only the new end of files that have grown. It is written into the local file, so that a reader that holds
// the file open, such as TensorBoard or `tail -f`, sees it. Nothing is written until a hash has shown that the local
// bytes and the new ones together are the start of the file on the cluster.

import {
  type BigIntStats,
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  ftruncateSync,
  futimesSync,
  openSync,
  rmSync,
  writeSync,
} from 'node:fs';
import { posix } from 'node:path';
import { operations } from '../protocol/operations.js';
import { untilAborted } from '../transport/call.js';
import { lengthOf } from '../transport/frames.js';
import { BATCH_BYTES, takeBatch } from './batches.js';
import { escaped, onDisk } from './byte-paths.js';
import { pieceBytesOf, timeReply } from './downlink.js';
import { failureOf } from './failures.js';
import { Fetcher, openPartial, writeInBackground } from './fetch.js';
import { startsWithHash, type WantedFile } from './listing.js';
import { type Chunks, chunksOf, hashOf, localHash, localStamp, partialName } from './local.js';
import type { TransferServices } from './services.js';
import type { TransferOptions } from './types.js';

export interface GrownFile {
  file: WantedFile;
  /** The local file's whole path, and how it looked. */
  target: string;
  here: BigIntStats;
}

/** Hears of each local file that was written to. It is not whole if the write failed and was undone. */
type WriteListener = (file: WantedFile, here: BigIntStats, isWhole: boolean) => void;

/** A file with hard links is replaced instead, so that its other names keep their content. */
export const mayHaveGrown = (file: WantedFile, here: BigIntStats | undefined): here is BigIntStats =>
  file.type === 'f' && here?.isFile() === true && here.nlink === 1n && here.size < file.size;

export class Appender {
  readonly #services: TransferServices;
  readonly #options: TransferOptions;
  readonly #onWritten: WriteListener;

  constructor(services: TransferServices, options: TransferOptions, onWritten: WriteListener) {
    this.#services = services;
    this.#options = options;
    this.#onWritten = onWritten;
  }

  /** Resolves to the files that it could not extend, such as those that were rewritten. */
  async appendAll(files: readonly GrownFile[]): Promise<GrownFile[]> {
    const queue = files.map((grown) => ({ ...grown, size: grown.file.size - Number(grown.here.size) }));
    const others: GrownFile[] = [];
    const settle = async (grown: GrownFile, appending: Promise<boolean>) => {
      // If a fault of this one file lasts, fetching it whole reports it.
      const wasAppended = await appending.catch((error) => !failureOf(grown.file.path, error));
      if (!wasAppended) others.push(grown);
    };
    while (queue.length > 0) {
      const batch = takeBatch(queue, Math.min(pieceBytesOf(this.#services.agent), BATCH_BYTES));
      if (batch.length === 0) {
        for (const grown of queue.splice(0, 1)) await settle(grown, this.#appendLongTail(grown));
        continue;
      }
      const { tails, hashes } = await this.#askForTails(batch);
      for (const [at, grown] of batch.entries()) await settle(grown, this.#appendTail(grown, tails[at], hashes[at]));
    }
    return others;
  }

  #askForTails(batch: readonly (GrownFile & { size: number })[]): Promise<{ tails: Buffer[][]; hashes: string[] }> {
    const { agent } = this.#services;
    const { signal } = this.#options;
    const files = batch.map(({ file, here }) => ({
      path: escaped(file.source),
      from: Number(here.size),
      to: file.size,
    }));
    const asking = agent.withReconnect(
      async (session) => {
        const tails: Buffer[][] = [];
        const call = session.call(operations.tails, { files }, { onFrame: (_, parts) => tails.push(parts) });
        return { tails, hashes: await untilAborted(call, { signal }) };
      },
      { signal },
    );
    const total = batch.reduce((sum, { size }) => sum + size, 0);
    return timeReply(agent, total, asking);
  }

  async #appendTail(grown: GrownFile, tail: Buffer[] = [], hashThere = ''): Promise<boolean> {
    if (Number(grown.here.size) + lengthOf(tail) !== grown.file.size) return false;
    const hash = await hashOf(chunksOf(grown.target, this.#options.signal), tail);
    return hashThere.startsWith(hash) && this.#write(grown, tail);
  }

  /** The tail waits in a file of its own until it is proven. */
  async #appendLongTail(grown: GrownFile): Promise<boolean> {
    const { file, target, here } = grown;
    const { signal } = this.#options;
    const from = Number(here.size);
    const matches = (length: number, hash: Promise<string>) =>
      startsWithHash(this.#services.agent, { source: file.source, length }, hash, signal);
    // A rewritten file is found before its tail has travelled in vain.
    if (!(await matches(from, localHash(target, signal)))) return false;
    const partial = posix.join(posix.dirname(target), partialName(file.path, 'tail'));
    const descriptor = openPartial(partial, constants.O_TRUNC);
    try {
      const fetcher = new Fetcher(this.#services, this.#options);
      await fetcher.read(file, from, (parts) => writeInBackground(descriptor, parts));
      if (from + fstatSync(descriptor).size !== file.size) return false;
      const isProven = await matches(file.size, hashOf(chunksOf(target, signal), chunksOf(partial, signal)));
      return isProven && (await this.#write(grown, chunksOf(partial)));
    } finally {
      closeSync(descriptor);
      rmSync(onDisk(partial), { force: true });
    }
  }

  /** False if the local file has changed meanwhile. */
  async #write({ file, target, here }: GrownFile, tail: Chunks): Promise<boolean> {
    const descriptor = openSync(onDisk(target), constants.O_WRONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const look = () => fstatSync(descriptor, { bigint: true });
    try {
      const now = look();
      if (now.ino !== here.ino || localStamp(now) !== localStamp(here)) return false;
      try {
        await writeAt(descriptor, Number(here.size), tail);
        fchmodSync(descriptor, file.mode | 0o400);
        futimesSync(descriptor, new Date(), `${file.modified}`);
      } catch (error) {
        ftruncateSync(descriptor, Number(here.size));
        this.#onWritten(file, look(), false);
        throw error;
      }
      this.#onWritten(file, look(), true);
      return true;
    } finally {
      closeSync(descriptor);
    }
  }
}

/** At a position and not at the end, so that two pulls into one folder cannot add the same bytes twice. */
async function writeAt(descriptor: number, start: number, chunks: Chunks): Promise<void> {
  let position = start;
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; ) at += writeSync(descriptor, chunk, at, chunk.length - at, position + at);
    position += chunk.length;
  }
}

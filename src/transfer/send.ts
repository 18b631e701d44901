// Taking files' bytes to the cluster: small ones many to an archive, large ones in parts. Each is sent again whole
// after a lost connection.

import { randomUUID } from 'node:crypto';
import { type BigIntStats, createReadStream, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { unlessAborted } from '../core/abort.js';
import { SortieError } from '../core/errors.js';
import type { ArgumentsOf, Operation, ReplyOf } from '../protocol/operation.js';
import { operations } from '../protocol/operations.js';
import { tarPieces } from '../snapshot/tar.js';
import type { Agent } from '../transport/agent.js';
import { startCommand } from '../transport/command.js';
import { remoteError } from '../transport/remote-error.js';
import { BATCH_BYTES, inBatches } from './batches.js';
import { escaped, escapedList, onDisk, toBytes, toText } from './byte-paths.js';
import { localStamp, lstatIfAny, partialName } from './local.js';
import type { TransferOptions } from './types.js';

const PART_BYTES = 8 * 1024 * 1024;
const STEP_BYTES = 512 * 1024;
/** A file this new may be edited again within the same second. */
const FRESH_MS = 2000;

export interface LocalFile {
  /** Its whole path here. */
  source: string;
  /** Where it goes within the target. */
  path: string;
  size: number;
  stats: BigIntStats;
}

export class Sender {
  readonly #agent: Agent;
  readonly #totalBytes: number;
  readonly #options: TransferOptions;
  #bytes = 0;

  constructor(agent: Agent, totalBytes: number, options: TransferOptions) {
    this.#agent = agent;
    this.#totalBytes = totalBytes;
    this.#options = options;
  }

  /** Their folders must be there. */
  async sendFiles(files: readonly LocalFile[], root: string): Promise<void> {
    // The tar writer takes only names that are valid UTF-8.
    const fitsArchive = ({ path, size }: LocalFile) => size <= BATCH_BYTES && toBytes(toText(path)) === path;
    for (const batch of inBatches(files.filter(fitsArchive))) {
      const size = batch.reduce((sum, file) => sum + file.size, 0);
      await this.#feed(operations.unpack, { folder: escaped(root) }, archiveOf(batch), size);
    }
    for (const file of files) if (!fitsArchive(file)) await this.#sendOne(file, posix.join(root, file.path));
  }

  /** Resolves to its size. The file appears only when the stream has ended well. */
  async sendStream(source: Readable, target: string, mode = 0o666): Promise<number> {
    const partial = partialOf(target, randomUUID());
    await this.#request(operations.make, { folders: escapedList([posix.dirname(target)]), links: '' });
    await this.#request(operations.partial, { path: partial });
    const size = await this.#append(partial, 0, source);
    await this.#request(operations.place, {
      partial,
      path: escaped(target),
      size,
      mode,
      modified: `${Date.now() / 1000}`,
    });
    return size;
  }

  async #sendOne({ source, stats }: LocalFile, target: string): Promise<void> {
    const partial = partialOf(target, `${source} ${localStamp(stats)}`);
    const start = Number(await this.#request(operations.partial, { path: partial }));
    this.#bytes += start;
    const size = await this.#append(
      partial,
      start,
      createReadStream(onDisk(source), { start, highWaterMark: STEP_BYTES }),
    );
    if (localStamp(lstatIfAny(source)) !== localStamp(stats)) {
      throw new SortieError('conflict', `${toText(source)} changed while it was being copied.`, {
        hint: 'Run the same command again once it is written.',
      });
    }
    const modified = `${Number(stats.mtimeNs) / 1e9}`;
    const mode = Number(stats.mode & 0o777n);
    await this.#request(operations.place, { partial, path: escaped(target), size, mode, modified });
    this.#report(0);
  }

  /** Resolves to the offset after the last byte. */
  async #append(partial: string, start: number, source: Readable): Promise<number> {
    const chunks = source[Symbol.asyncIterator]();
    try {
      for (let offset = start; ; ) {
        const part: Buffer[] = [];
        let size = 0;
        while (size < PART_BYTES) {
          const { done, value } = await unlessAborted(chunks.next(), this.#options.signal);
          if (done) break;
          part.push(Buffer.from(value));
          size += part.at(-1)?.length ?? 0;
        }
        if (size > 0) await this.#feed(operations.writeAt, { path: partial, offset }, Buffer.concat(part), size);
        offset += size;
        if (size < PART_BYTES) return offset;
      }
    } finally {
      source.destroy();
    }
  }

  /** Sends bytes to an operation's standard input. `fileBytes` is how much of the progress they stand for. */
  async #feed<O extends Operation>(
    operation: O,
    args: ArgumentsOf<O>,
    bytes: Buffer,
    fileBytes: number,
  ): Promise<void> {
    const { signal } = this.#options;
    await this.#agent.withReconnect(async (session) => {
      const command = startCommand(session, operation, args);
      command.stdout.resume();
      const writeFrom = (at: number) => {
        if (at >= bytes.length) return command.stdin.end();
        this.#report(Math.floor((fileBytes * at) / bytes.length));
        return command.stdin.write(bytes.subarray(at, at + STEP_BYTES), (error) => error || writeFrom(at + STEP_BYTES));
      };
      command.stdin.on('error', () => {});
      writeFrom(0);
      try {
        const [code, complaint] = await unlessAborted(Promise.all([command.exitCode, text(command.stderr)]), signal);
        if (code !== 0) throw remoteError(complaint, code);
      } finally {
        command.stop();
      }
    }, this.#options);
    this.#bytes += fileBytes;
    this.#report(0);
  }

  #request<O extends Operation>(operation: O, args: ArgumentsOf<O>): Promise<ReplyOf<O>> {
    return this.#agent.call(operation, args, { signal: this.#options.signal });
  }

  #report(underWay: number): void {
    this.#options.onProgress?.({ action: 'upload', bytes: this.#bytes + underWay, totalBytes: this.#totalBytes });
  }
}

const partialOf = (target: string, version: string): string =>
  escaped(posix.join(posix.dirname(target), partialName(posix.basename(target), version)));

function archiveOf(files: readonly LocalFile[]): Buffer {
  const pieces = files.map(({ source, path, stats }) => {
    const content = readFileSync(onDisk(source));
    const mtimeMs = Number(stats.mtimeMs);
    // It could be edited again within its second. With an earlier time, the next copy compares the contents.
    const time = Math.max(0, Math.floor(mtimeMs / 1000) - (Date.now() - mtimeMs < FRESH_MS ? 1 : 0));
    const facts = { mode: Number(stats.mode) & 0o775, size: content.length, mtimeMs, ctimeMs: 0, inode: 0 };
    return { entry: { ...facts, path: toText(path), content: '', time }, content };
  });
  const contents = new Map(pieces.map(({ entry, content }) => [entry.path, content]));
  const entries = pieces.map(({ entry }) => entry);
  return Buffer.concat([...tarPieces(entries, ({ path }) => contents.get(path) as Buffer)]);
}

// Taking files' bytes to the cluster: small ones many to an archive, large ones in parts. Both grow in a hidden
// file there, so after a lost connection only the rest is sent.

import { createHash, randomUUID } from 'node:crypto';
import { accessSync, type BigIntStats, constants, createReadStream, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { unlessAborted } from '../core/abort.js';
import { hasCode, SortieError } from '../core/errors.js';
import type { ArgumentsOf, Operation, ReplyOf } from '../protocol/operation.js';
import { operations } from '../protocol/operations.js';
import { tarPieces } from '../snapshot/tar.js';
import type { Agent } from '../transport/agent.js';
import { startCommand } from '../transport/command.js';
import { remoteError } from '../transport/remote-error.js';
import { BATCH_BYTES, takeBatch } from './batches.js';
import { escaped, escapedList, onDisk, toBytes, toText } from './byte-paths.js';
import { attempt, type Failure, failureOf, failuresError, parseComplaint } from './failures.js';
import { localStamp, lstatIfAny, partialName } from './local.js';
import type { TransferOptions } from './types.js';

const PART_BYTES = 8 * 1024 * 1024;
const STEP_BYTES = 512 * 1024;
/** Above this, it is worth a round trip to ask how much of an archive an earlier command has left. */
const ASK_FIRST_BYTES = 512 * 1024;
const TAR_FAILED = 2;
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

/** Bytes that are to be written into an unfinished upload. */
interface Part {
  partial: string;
  /** Where they begin in it. */
  offset: number;
  bytes: Buffer;
  /** How much of the progress they stand for. */
  fileBytes: number;
  /** An earlier command may have written some of them. */
  mayBeBegun?: boolean;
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

  /** `links` are pairs: the link's target, then its path. Resolves to those that could not be made. */
  async make(folders: readonly string[], links: readonly string[] = []): Promise<Failure[]> {
    const errors = await this.#request(operations.make, { folders: escapedList(folders), links: escapedList(links) });
    return failuresIn(errors.join('\n'));
  }

  /** Their folders must be there. Resolves to those that could not be read here or written there. */
  async sendFiles(files: readonly LocalFile[], root: string): Promise<Failure[]> {
    const failures: Failure[] = [];
    // The tar writer takes only names that are valid UTF-8.
    const fitsArchive = ({ path, size }: LocalFile) => size <= BATCH_BYTES && toBytes(toText(path)) === path;
    const queue = files.filter(fitsArchive);
    for (let isFirst = true; queue.length > 0; isFirst = false) {
      await this.#sendBatch(takeBatch(queue, BATCH_BYTES), root, isFirst, failures);
    }
    for (const file of files.filter((each) => !fitsArchive(each))) {
      await this.#sendOne(file, posix.join(root, file.path)).catch((error) =>
        failures.push(failureOf(file.path, error)),
      );
    }
    return failures;
  }

  async #sendBatch(batch: readonly LocalFile[], root: string, isFirst: boolean, failures: Failure[]): Promise<void> {
    const bytes = archiveOf(batch, failures);
    const version = createHash('sha256').update(bytes).digest('hex');
    const partial = partialOf(posix.join(root, (batch[0] as LocalFile).path), version);
    const fileBytes = batch.reduce((sum, file) => sum + file.size, 0);
    const part = { partial, offset: 0, bytes, fileBytes, mayBeBegun: isFirst && bytes.length > ASK_FIRST_BYTES };
    const argsFrom = (offset: number) => ({ folder: escaped(root), partial, offset, size: bytes.length });
    let outcome = await this.#feed(operations.unpack, argsFrom, part);
    // A session that was given up for lost may have finished the archive after all, and taken it away.
    if (outcome.code === 1) {
      outcome = await this.#feed(operations.unpack, argsFrom, { ...part, fileBytes: 0, mayBeBegun: false });
    }
    const { code, complaint } = outcome;
    const refused = code === TAR_FAILED ? failuresIn(complaint) : [];
    if (code !== 0 && refused.length === 0) throw remoteError(complaint, code);
    failures.push(...refused);
  }

  /** Resolves to its size. The file appears only when the stream has ended well. */
  async sendStream(source: Readable, target: string, mode = 0o666): Promise<number> {
    const partial = partialOf(target, randomUUID());
    const failures = await this.make([posix.dirname(target)]);
    if (failures.length > 0) throw failuresError(failures, '');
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
    accessSync(onDisk(source), constants.R_OK);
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
        if (size > 0) await this.#write({ partial, offset, bytes: Buffer.concat(part), fileBytes: size });
        offset += size;
        if (size < PART_BYTES) return offset;
      }
    } finally {
      source.destroy();
    }
  }

  async #write(part: Part): Promise<void> {
    const { code, complaint } = await this.#feed(
      operations.writeAt,
      (offset) => ({ path: part.partial, offset }),
      part,
    );
    if (code !== 0) throw remoteError(complaint, code);
  }

  /** Sends a part to an operation's standard input. `argsFrom` is given the offset at which that input begins. */
  async #feed<O extends Operation>(
    operation: O,
    argsFrom: (offset: number) => ArgumentsOf<O>,
    part: Part,
  ): Promise<{ code: number; complaint: string }> {
    const { signal } = this.#options;
    const { bytes, fileBytes } = part;
    let mayBeBegun = part.mayBeBegun;
    const [code, complaint] = await this.#agent.withReconnect(async (session) => {
      const start = mayBeBegun ? await this.#countArrived(part) : 0;
      mayBeBegun = true;
      const command = startCommand(session, operation, argsFrom(part.offset + start));
      command.stdout.resume();
      const writeFrom = (at: number) => {
        if (at >= bytes.length) return command.stdin.end();
        this.#report(Math.floor((fileBytes * at) / bytes.length));
        return command.stdin.write(bytes.subarray(at, at + STEP_BYTES), (error) => error || writeFrom(at + STEP_BYTES));
      };
      command.stdin.on('error', () => {});
      writeFrom(start);
      try {
        return await unlessAborted(Promise.all([command.exitCode, text(command.stderr)]), signal);
      } finally {
        command.stop();
      }
    }, this.#options);
    this.#bytes += fileBytes;
    this.#report(0);
    return { code, complaint };
  }

  /** How many bytes of the part the cluster has. */
  async #countArrived({ partial, offset, bytes }: Part): Promise<number> {
    const size = await this.#request(operations.partial, { path: partial }).then(Number, (error) => {
      // The write that follows says what is wrong with the place.
      if (hasCode(error, 'cluster_error')) return offset;
      throw error;
    });
    if (size >= offset) return Math.min(size - offset, bytes.length);
    throw new SortieError('conflict', 'The unfinished copy on the cluster was deleted meanwhile.', {
      hint: 'Run the same command again.',
    });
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

/** The paths that a command's errors name. A full disk concerns them all, and is thrown. */
function failuresIn(errors: string): Failure[] {
  const error = remoteError(errors, 1);
  if (error.code === 'disk_full') throw error;
  const lines = errors.split('\n').filter((line) => line && !line.startsWith('tar: Exiting with failure'));
  return lines.map(parseComplaint);
}

/** A file that cannot be read is left out, and added to the failures. */
function archiveOf(files: readonly LocalFile[], failures: Failure[]): Buffer {
  const pieces = files.flatMap(({ source, path, stats }) => {
    const content = attempt(failures, path, () => readFileSync(onDisk(source)));
    if (!content) return [];
    const mtimeMs = Number(stats.mtimeMs);
    // It could be edited again within its second. With an earlier time, the next copy compares the contents.
    const time = Math.max(0, Math.floor(mtimeMs / 1000) - (Date.now() - mtimeMs < FRESH_MS ? 1 : 0));
    const facts = { mode: Number(stats.mode) & 0o775, size: content.length, mtimeMs, ctimeMs: 0, inode: 0 };
    return [{ entry: { ...facts, path: toText(path), content: '', time }, content }];
  });
  const contents = new Map(pieces.map(({ entry, content }) => [entry.path, content]));
  const entries = pieces.map(({ entry }) => entry);
  return Buffer.concat([...tarPieces(entries, ({ path }) => contents.get(path) as Buffer)]);
}

// Taking files' bytes to the cluster: small ones many to an archive, large ones in parts. Each is sent again whole
// after a lost link.
import { randomUUID } from 'node:crypto';
import { type BigIntStats, createReadStream, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { unlessAborted } from '../../abort.js';
import { SortieError } from '../../errors.js';
import { tarPieces } from '../../snapshot/tar.js';
import { startCommand } from '../../transport/command.js';
import { remoteError } from '../../transport/remote-error.js';
import type { TransferOptions } from '../api.js';
import type { Site } from '../site.js';
import { inBatches } from './fetch.js';
import { localStamp, look, partialName } from './local.js';
import { escaped, escapedList, onDisk, toBytes, toText } from './names.js';

const SMALL_BYTES = 4 * 1024 * 1024;
const PART_BYTES = 8 * 1024 * 1024;
const STEP_BYTES = 512 * 1024;
const FRESH_MS = 2000;

export interface Outgoing {
  /** Its whole path here. */
  source: string;
  /** Where it goes within the target. */
  path: string;
  size: number;
  stats: BigIntStats;
}

export class Sender {
  readonly #site: Site;
  readonly #totalBytes: number;
  readonly #options: TransferOptions;
  #bytes = 0;

  constructor(site: Site, totalBytes: number, options: TransferOptions) {
    this.#site = site;
    this.#totalBytes = totalBytes;
    this.#options = options;
  }

  /** Their folders must be there. */
  async sendFiles(files: readonly Outgoing[], root: string): Promise<void> {
    const fitsArchive = ({ path, size }: Outgoing) => size <= SMALL_BYTES && toBytes(toText(path)) === path;
    for (const batch of inBatches(files.filter(fitsArchive))) {
      const size = batch.reduce((sum, file) => sum + file.size, 0);
      await this.#feed('stream_unpack', [escaped(root)], archiveOf(batch), size);
    }
    for (const file of files) if (!fitsArchive(file)) await this.#sendOne(file, posix.join(root, file.path));
  }

  /** Resolves to its size. The file appears only when the stream has ended well. */
  async sendStream(source: Readable, target: string, mode = 0o666): Promise<number> {
    const partial = partialOf(target, randomUUID());
    await this.#request('op_make', [escapedList([posix.dirname(target)]), '']);
    await this.#request('op_partial', [partial]);
    const size = await this.#append(partial, 0, source);
    await this.#request('op_place', [partial, escaped(target), `${size}`, `${mode}`, `${Date.now() / 1000}`]);
    return size;
  }

  async #sendOne({ source, stats }: Outgoing, target: string): Promise<void> {
    const partial = partialOf(target, `${source} ${localStamp(stats)}`);
    const start = Number(await this.#request('op_partial', [partial]));
    this.#bytes += start;
    const size = await this.#append(
      partial,
      start,
      createReadStream(onDisk(source), { start, highWaterMark: STEP_BYTES }),
    );
    if (localStamp(look(source)) !== localStamp(stats)) {
      throw new SortieError('conflict', `${toText(source)} changed while it was being copied.`, {
        hint: 'Run the same command again once it is written.',
      });
    }
    const time = `${Number(stats.mtimeNs) / 1e9}`;
    await this.#request('op_place', [partial, escaped(target), `${size}`, `${stats.mode & 0o777n}`, time]);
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
        if (size > 0) await this.#feed('stream_write_at', [partial, `${offset}`], Buffer.concat(part), size);
        offset += size;
        if (size < PART_BYTES) return offset;
      }
    } finally {
      source.destroy();
    }
  }

  /** `worth` is how many of the user's bytes these stand for. */
  async #feed(operation: string, args: readonly string[], bytes: Buffer, worth: number): Promise<void> {
    const { signal } = this.#options;
    await this.#site.link.persist(async (session) => {
      const command = startCommand(session, operation, args);
      command.stdout.resume();
      const writeFrom = (at: number) => {
        if (at >= bytes.length) return command.stdin.end();
        this.#report(Math.floor((worth * at) / bytes.length));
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
    this.#bytes += worth;
    this.#report(0);
  }

  #request(operation: string, args: readonly string[]): Promise<string> {
    return this.#site.link.request(operation, args, { signal: this.#options.signal });
  }

  #report(underWay: number): void {
    this.#options.onProgress?.({ action: 'upload', bytes: this.#bytes + underWay, totalBytes: this.#totalBytes });
  }
}

const partialOf = (target: string, version: string): string =>
  escaped(posix.join(posix.dirname(target), partialName(posix.basename(target), version)));

function archiveOf(files: readonly Outgoing[]): Buffer {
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

// The tar.gz of an export.
import { createWriteStream, lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { join, posix } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { looksLikeCredential } from '../../snapshot/credentials.js';
import { FILE, LINK, type PackedFile, PROGRAM, UNTRUSTED } from '../../snapshot/packed-file.js';
import { finishHash, readChunks, startHash } from '../../snapshot/read.js';
import { tarPieces } from '../../snapshot/tar.js';
import { TimeSlicer } from '../../snapshot/time-slicer.js';
import type { KnownSecrets } from './secrets.js';

type Content = Buffer | string;

/** Collects files, and refuses those that hold a secret. */
export class Archive {
  readonly #contents = new Map<PackedFile, Content>();
  readonly #slicer: TimeSlicer;
  readonly #now = Math.floor(Date.now() / 1000);

  /** All files go under the folder `top`. */
  constructor(
    private readonly top: string,
    private readonly secrets: KnownSecrets,
    private readonly leaveOut: (text: string) => void,
    private readonly signal?: AbortSignal,
  ) {
    this.#slicer = new TimeSlicer(signal);
  }

  /** For what sortie writes itself. Secrets in it are blanked out. */
  addText(path: string, text: string): void {
    const bytes = this.secrets.redact(Buffer.from(text));
    if (bytes.toString() !== text) this.leaveOut(`Secrets in ${path}, which now says REDACTED in their place.`);
    const facts = { mode: FILE, size: bytes.length, time: this.#now };
    this.#put(path, { ...facts, content: finishHash(startHash().update(bytes)) }, bytes);
  }

  /** `content` is the bytes, a local file that has them, or a link's target. Resolves to whether it was taken. */
  async add(path: string, facts: Pick<PackedFile, 'mode' | 'size' | 'time'>, content: Content): Promise<boolean> {
    if (facts.mode === LINK) {
      const target = content.toString();
      const leadsOut =
        target.startsWith('/') || !posix.join(posix.dirname(path), target).startsWith(`${path.split('/')[0]}/`);
      if (leadsOut) this.leaveOut(`What the symbolic link ${path} leads to: ${target}.`);
      this.#put(path, { ...facts, size: 0, content: target }, '');
      return true;
    }
    const hash = startHash();
    const hasSecret = this.secrets.finder();
    let isStart = true;
    for (const chunk of typeof content === 'string' ? readChunks(content, facts.size) : [content]) {
      if ((isStart && looksLikeCredential(path, chunk)) || hasSecret(chunk)) {
        this.leaveOut(`The file ${path}, which seems to hold a secret.`);
        return false;
      }
      isStart = false;
      hash.update(chunk);
      if (this.#slicer.isDue()) await this.#slicer.pause();
    }
    this.#put(path, { ...facts, content: finishHash(hash) }, content);
    return true;
  }

  addEmptyFolder(path: string): void {
    this.#put(`${path}/`, { mode: PROGRAM, size: 0, time: this.#now, content: '' }, '');
  }

  /** Adds all that is in a local folder. */
  async addFolder(path: string, folder: string): Promise<void> {
    for (const name of readdirSync(folder).sort()) {
      const [inner, local] = [`${path}/${name}`, join(folder, name)];
      const stats = lstatSync(local, { throwIfNoEntry: false });
      const facts = { size: stats?.size ?? 0, time: Math.max(0, Math.floor((stats?.mtimeMs ?? 0) / 1000)) };
      if (!stats) this.leaveOut(`${inner}, whose name is not UTF-8.`);
      else if (stats.isDirectory()) await this.addFolder(inner, local);
      else if (stats.isSymbolicLink()) await this.add(inner, { ...facts, mode: LINK }, readlinkSync(local));
      else await this.add(inner, { ...facts, mode: stats.mode & 0o100 ? PROGRAM : FILE }, local);
    }
  }

  async write(file: string): Promise<void> {
    const pieces = tarPieces([...this.#contents.keys()], (entry) => this.#contents.get(entry) as Content);
    await pipeline(Readable.from(pieces), createGzip(), createWriteStream(file), { signal: this.signal });
  }

  #put(path: string, facts: Pick<PackedFile, 'mode' | 'size' | 'time' | 'content'>, content: Content): void {
    const entry = { ...facts, path: `${this.top}/${path}`, mtimeMs: 0, ctimeMs: UNTRUSTED, inode: 0 };
    this.#contents.set(entry, content);
  }
}

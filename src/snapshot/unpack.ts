// Reads packs back on this machine.
import { createReadStream, readFileSync } from 'node:fs';
import { open, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { createTarDecoder } from 'modern-tar';
import { FILE, LINK, type PackedFile, PROGRAM, UNTRUSTED } from './packed-file.js';
import { finishHash, startHash } from './read.js';

const KEPT_BYTES = 32 << 20;

/** Some files by their path in a run's folder, and where each one's bytes are. */
export interface FileSet {
  files: Map<string, PackedFile>;
  /** The content of a file that is no link, or the local file that has it. */
  locate(file: PackedFile): Buffer | string;
}

/** A link's content is its target. */
export function contentOf({ locate }: FileSet, file: PackedFile): Buffer {
  if (file.mode === LINK) return Buffer.from(file.content);
  const place = locate(file);
  return typeof place === 'string' ? readFileSync(place) : place;
}

export const isSameFile = (a: PackedFile | undefined, b: PackedFile | undefined): boolean =>
  a?.content === b?.content && a?.mode === b?.mode;

/** The contents of unpacked files, by their hash. No name from an archive is ever used as a path here. */
export class Contents {
  readonly #kept = new Map<string, Buffer>();
  #room = KEPT_BYTES;
  #count = 0;

  /** What does not fit in memory goes into `folder`. */
  constructor(private readonly folder: string) {}

  readonly locate = ({ content }: PackedFile): Buffer | string => this.#kept.get(content) ?? this.#pathOf(content);

  /** The entries of a pack. It rejects if the archive is cut short or corrupt. */
  async unpack(archive: string, signal?: AbortSignal): Promise<PackedFile[]> {
    const compressed = createReadStream(archive, { signal });
    const tar = compressed.pipe(createGunzip());
    compressed.on('error', (error) => tar.destroy(error));
    const entries: PackedFile[] = [];
    for await (const { header, body } of Readable.toWeb(tar).pipeThrough(createTarDecoder({ strict: true }))) {
      const { name: path, size, linkname = '', mode = 0, mtime } = header;
      if (!isInside(path)) throw new Error(`${JSON.stringify(path)} leads out of the project`);
      const isLink = header.type === 'symlink';
      const hash = await this.#add(body, size);
      const fileMode = mode & 0o100 ? PROGRAM : FILE;
      const mtimeMs = mtime?.getTime() ?? 0;
      const stat = { mode: isLink ? LINK : fileMode, size, mtimeMs, ctimeMs: UNTRUSTED, inode: 0 };
      entries.push({ path, content: isLink ? linkname : hash, time: mtimeMs / 1000, ...stat });
    }
    return entries;
  }

  async #add(body: AsyncIterable<Uint8Array>, size: number): Promise<string> {
    const hash = startHash();
    if (size <= this.#room) {
      this.#room -= size;
      const chunks: Uint8Array[] = [];
      for await (const chunk of body) chunks.push(chunk);
      const bytes = Buffer.concat(chunks);
      const content = finishHash(hash.update(bytes));
      this.#kept.set(content, bytes);
      return content;
    }
    const partial = join(this.folder, `partial.${this.#count++}`);
    const file = await open(partial, 'w');
    try {
      for await (const chunk of body) {
        hash.update(chunk);
        await file.appendFile(chunk);
      }
    } finally {
      await file.close();
    }
    const content = finishHash(hash);
    await rename(partial, this.#pathOf(content));
    return content;
  }

  #pathOf(content: string): string {
    return join(this.folder, Buffer.from(content, 'base64').toString('hex'));
  }
}

const isInside = (path: string) => path.split('/').every((part) => part !== '' && part !== '.' && part !== '..');

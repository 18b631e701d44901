import { createHash } from 'node:crypto';
import { readFileSync, type Stats, statSync } from 'node:fs';
import { writeAtomically } from '../core/atomic-write.js';
import type { Pack, PackedFile } from './packed-file.js';

/** The last committed snapshot. */
export interface CachedSnapshot {
  id: string;
  packs: Pack[];
  dead: string[];
  /** Deleted files, with the time that each was last shipped with. */
  retired: [path: string, time: number][];
  /** The files that are Git LFS pointers. A cache that an earlier release wrote does not say. */
  lfsPointers?: string[];
}

// The file is a checksum, a table of numbers and a text of NUL-separated fields whose first is a JSON header.
// At 100,000 files that reads and writes several times faster than JSON alone.
const FORMAT = 'sortie snapshot 1';
const CHECKSUM_BYTES = 20;
const TABLE_START = 24;
const COLUMNS = 6;
const MAX_IN_MEMORY = 4;

type CacheHeader = Omit<CachedSnapshot, 'packs'> & { packs: { id: string; count: number }[] };

const inMemory = new Map<string, { version: string; saved: CachedSnapshot }>();

/** Undefined if the cache is missing, damaged or of another format. */
export function loadCache(file: string): CachedSnapshot | undefined {
  try {
    const version = versionOf(statSync(file));
    const known = inMemory.get(file);
    if (known?.version === version) return known.saved;
    const saved = decode(readFileSync(file));
    if (saved) keepInMemory(file, version, saved);
    return saved;
  } catch {
    return undefined;
  }
}

export function saveCache(file: string, saved: CachedSnapshot): void {
  writeAtomically(file, encode(saved), { mode: 0o600, folderMode: 0o700 });
  // If another process has just replaced the file, this one goes on as if it had written last. Either snapshot is valid.
  keepInMemory(file, versionOf(statSync(file)), saved);
}

function versionOf(stats: Stats): string {
  return `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
}

function keepInMemory(file: string, version: string, saved: CachedSnapshot): void {
  inMemory.delete(file);
  inMemory.set(file, { version, saved });
  for (const oldest of [...inMemory.keys()].slice(0, -MAX_IN_MEMORY)) inMemory.delete(oldest);
}

function encode(saved: CachedSnapshot): Buffer {
  const header: CacheHeader = {
    ...saved,
    packs: saved.packs.map(({ id, entries }) => ({ id, count: entries.length })),
  };
  const count = header.packs.reduce((sum, pack) => sum + pack.count, 0);
  const table = new Float64Array(count * COLUMNS);
  const fields = [JSON.stringify(header)];
  let at = 0;
  for (const pack of saved.packs) {
    for (const entry of pack.entries) {
      fields.push(entry.path, entry.content);
      table[at++] = entry.mode;
      table[at++] = entry.size;
      table[at++] = entry.time;
      table[at++] = entry.mtimeMs;
      table[at++] = entry.ctimeMs;
      table[at++] = entry.inode;
    }
  }
  const bytes = Buffer.concat([Buffer.alloc(TABLE_START), Buffer.from(table.buffer), Buffer.from(fields.join('\0'))]);
  bytes.writeUInt32LE(count, CHECKSUM_BYTES);
  checksumOf(bytes).copy(bytes);
  return bytes;
}

function decode(bytes: Buffer): CachedSnapshot | undefined {
  if (!checksumOf(bytes).equals(bytes.subarray(0, CHECKSUM_BYTES))) return undefined;
  const table = new Float64Array(bytes.readUInt32LE(CHECKSUM_BYTES) * COLUMNS);
  bytes.copy(Buffer.from(table.buffer), 0, TABLE_START);
  const fields = bytes.toString('utf8', TABLE_START + table.byteLength).split('\0');
  const header = JSON.parse(fields[0] as string) as CacheHeader;
  let field = 1;
  let at = 0;
  const nextEntry = (): PackedFile => ({
    path: fields[field++] as string,
    content: fields[field++] as string,
    mode: table[at++] as number,
    size: table[at++] as number,
    time: table[at++] as number,
    mtimeMs: table[at++] as number,
    ctimeMs: table[at++] as number,
    inode: table[at++] as number,
  });
  const packs = header.packs.map(({ id, count }) => ({ id, entries: Array.from({ length: count }, nextEntry) }));
  return { ...header, packs };
}

function checksumOf(bytes: Buffer): Buffer {
  return createHash('sha1').update(FORMAT).update(bytes.subarray(CHECKSUM_BYTES)).digest();
}

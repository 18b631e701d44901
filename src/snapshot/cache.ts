import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, rmSync, type Stats, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Entry, Pack } from './entry.js';

/** The last committed snapshot. */
export interface Saved {
  id: string;
  packs: Pack[];
  dead: string[];
  retired: [path: string, time: number][];
}

// The file is a checksum, a table of numbers and a text of NUL-separated fields whose first is a JSON header.
// At 100,000 files that reads and writes several times faster than JSON alone.
const FORMAT = 'sortie snapshot 1';
const CHECKSUM_BYTES = 20;
const TABLE_START = 24;
const COLUMNS = 6;
const REMEMBERED = 4;

type Header = Omit<Saved, 'packs'> & { packs: { id: string; count: number }[] };

const remembered = new Map<string, { version: string; saved: Saved }>();

/** Undefined if the cache is missing, damaged or of another format. */
export function loadCache(file: string): Saved | undefined {
  try {
    const version = versionOf(statSync(file));
    const known = remembered.get(file);
    if (known?.version === version) return known.saved;
    const saved = decode(readFileSync(file));
    if (saved) remember(file, version, saved);
    return saved;
  } catch {
    return undefined;
  }
}

export function saveCache(file: string, saved: Saved): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const draft = `${file}.${randomUUID()}`;
  try {
    writeFileSync(draft, encode(saved), { mode: 0o600 });
    const version = versionOf(statSync(draft));
    renameSync(draft, file);
    remember(file, version, saved);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

function versionOf(stats: Stats): string {
  return `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
}

function remember(file: string, version: string, saved: Saved): void {
  remembered.delete(file);
  remembered.set(file, { version, saved });
  for (const oldest of [...remembered.keys()].slice(0, -REMEMBERED)) remembered.delete(oldest);
}

function encode(saved: Saved): Buffer {
  const header: Header = { ...saved, packs: saved.packs.map(({ id, entries }) => ({ id, count: entries.length })) };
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

function decode(bytes: Buffer): Saved | undefined {
  if (!checksumOf(bytes).equals(bytes.subarray(0, CHECKSUM_BYTES))) return undefined;
  const table = new Float64Array(bytes.readUInt32LE(CHECKSUM_BYTES) * COLUMNS);
  bytes.copy(Buffer.from(table.buffer), 0, TABLE_START);
  const fields = bytes.toString('utf8', TABLE_START + table.byteLength).split('\0');
  const header = JSON.parse(fields[0] as string) as Header;
  let field = 1;
  let at = 0;
  const nextEntry = (): Entry => ({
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

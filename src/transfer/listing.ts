import { gunzipSync } from 'node:zlib';
import { SortieError } from '../core/errors.js';
import { expectItems } from '../core/frugal-heap.js';
import type { ArgumentsOf } from '../protocol/operation.js';
import { operations } from '../protocol/operations.js';
import type { Agent } from '../transport/agent.js';
import { escaped, escapedList, someNames } from './byte-paths.js';
import { type Failure, parseComplaint } from './failures.js';

/** A file on the cluster. */
export interface RemoteFile {
  /** As `find` names it: `f`, `d`, `l`, or another letter for what cannot be copied. */
  type: string;
  mode: number;
  size: number;
  /** Seconds. */
  modified: number;
  /** `SIZE:MTIME`, which changes when the file does. */
  stamp: string;
  path: string;
  /** Where a symbolic link points. */
  link: string;
  /** Its ctime in seconds, which changes even where a program restores the stamp. Only a run's listing has it. */
  changedAt?: number;
}

/** A file to bring here: `source` is its whole path on the cluster, and `path` is where it goes within the target. */
export interface WantedFile extends RemoteFile {
  source: string;
  /** It was written a moment ago by a job that goes on, so it may change again under the same stamp. */
  isFresh?: boolean;
}

/** A copy with some changes. A spread would miss what a file only works out when it is asked. */
export function fileWith(file: WantedFile, changes: Partial<WantedFile>): WantedFile {
  const { type, mode, size, modified, stamp, path, link, source, isFresh } = file;
  return { type, mode, size, modified, stamp, path, link, source, isFresh, ...changes };
}

export interface Listing {
  base: string;
  entries: RemoteFile[];
  /** What could not be listed, by the path that `find` was given or had come to. */
  gaps: Failure[];
  /** The records that are neither of those. */
  others: string[];
}

/** A gap where something was deleted while it was being listed, or was never there. */
export const isMissing = ({ reason }: Failure): boolean => /^(No such file|Not a directory)/.test(reason);

export async function listTree(
  agent: Agent,
  args: ArgumentsOf<typeof operations.tree>,
  signal?: AbortSignal,
): Promise<Listing> {
  return parseListing(await agent.call(operations.tree, args, { signal }));
}

function parseListing(gzipped: Buffer[]): Listing {
  const records = recordsIn(gunzipSync(Buffer.concat(gzipped)));
  return { base: records.next().value ?? '', ...parseEntries(records) };
}

/** The NUL-ended records, one at a time, since a listing may have hundreds of thousands. */
export function* recordsIn(bytes: Buffer): Generator<string, undefined> {
  for (let at = 0, end = bytes.indexOf(0); end >= 0; at = end + 1, end = bytes.indexOf(0, at)) {
    yield bytes.toString('latin1', at, end);
  }
}

/** An entry is two records: `=TYPEMODE:SIZE:MTIME/PATH`, and a link's target. */
export function parseEntries(records: IterableIterator<string>): Omit<Listing, 'base'> {
  const entries: RemoteFile[] = [];
  const gaps: Failure[] = [];
  const others: string[] = [];
  for (const record of records) {
    const entry = parseEntry(record);
    if (entry) {
      entry.link = records.next().value ?? '';
      expectItems(entries.push(entry));
    } else if (record.startsWith('!')) {
      gaps.push(parseComplaint(record.slice(1)));
    } else if (record) {
      others.push(record);
    }
  }
  return { entries, gaps, others };
}

/** Undefined for a record that is no entry. */
export function parseEntry(record: string): RemoteFile | undefined {
  const [, type, mode = '', stamp = '', size, time, path = ''] =
    /^=(.)([0-7]+):((\d+):([-\d.]+))\/(.*)$/s.exec(record) ?? [];
  if (!type) return undefined;
  return {
    type,
    mode: Number.parseInt(mode, 8) & 0o777,
    size: Number(size),
    modified: Number(time),
    stamp,
    path,
    link: '',
  };
}

/** No file system has such names, so a listing with one is not to be trusted. */
export function checkInside(path: string): void {
  if (path.split('/').some((part) => part === '' || part === '.' || part === '..')) {
    throw new SortieError('cluster_error', `The cluster listed ${someNames([path])}, which leads out of its folder.`);
  }
}

/** Whether the file's first `length` bytes have this SHA-256. */
export async function startsWithHash(
  agent: Agent,
  { source, length }: { source: string; length: number },
  hash: Promise<string>,
  signal?: AbortSignal,
): Promise<boolean> {
  const asking = agent.call(operations.hashStart, { path: escaped(source), length }, { signal });
  const [there, here] = await Promise.all([asking, hash]);
  return there.startsWith(here);
}

/** SHA-256 by path; a file that cannot be read is missing. */
export async function remoteHashes(
  agent: Agent,
  paths: readonly string[],
  signal?: AbortSignal,
): Promise<Map<string, string>> {
  const hashes = new Map<string, string>();
  const unescaped: Record<string, string> = { n: '\n', r: '\r', '\\': '\\' };
  for (let at = 0; at < paths.length; at += 2000) {
    const answer = await agent.call(operations.hashes, { paths: escapedList(paths.slice(at, at + 2000)) }, { signal });
    for (const line of Buffer.concat(answer).toString('latin1').split('\n')) {
      const [, isEscaped, hash, name = ''] = /^(\\?)(\w{64}) .(.*)$/s.exec(line) ?? [];
      if (hash) hashes.set(isEscaped ? name.replace(/\\(.)/g, (_, letter) => unescaped[letter] ?? '') : name, hash);
    }
  }
  return hashes;
}

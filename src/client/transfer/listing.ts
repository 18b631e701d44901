import { gunzipSync } from 'node:zlib';
import { SortieError } from '../../errors.js';
import type { Site } from '../site.js';
import { escapedList, someNames } from './names.js';

/** A file on the cluster. */
export interface Entry {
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
}

/** A file to bring here: `source` is its whole path on the cluster, and `path` is where it goes within the target. */
export interface Wanted extends Entry {
  source: string;
}

export interface Listing {
  base: string;
  entries: Entry[];
  /** The records that are not entries. */
  others: string[];
}

export async function requestListing(
  site: Site,
  operation: string,
  args: readonly string[],
  signal?: AbortSignal,
): Promise<Listing> {
  const packed = Buffer.concat(await site.link.requestBytes(operation, args, { signal }));
  const text = gunzipSync(packed).toString('latin1');
  const end = text.indexOf('\0');
  return { base: text.slice(0, end), ...parseEntries(text.slice(end + 1)) };
}

export function parseEntries(text: string): Omit<Listing, 'base'> {
  const [entries, others]: [Entry[], string[]] = [[], []];
  const records = text.split('\0');
  for (let at = 0; at < records.length; at++) {
    const record = records[at] ?? '';
    const [, type, mode = '', size, time, path = ''] = /^=(.)([0-7]+):(\d+):([-\d.]+)\/(.*)$/s.exec(record) ?? [];
    if (type) {
      const figures = { mode: Number.parseInt(mode, 8) & 0o777, size: Number(size), modified: Number(time) };
      entries.push({ type, ...figures, stamp: `${size}:${time}`, path, link: records[++at] ?? '' });
    } else if (record) others.push(record);
  }
  return { entries, others };
}

/** No file system has such names, so a listing with one is not to be trusted. */
export function checkInside(path: string): void {
  if (path.split('/').some((part) => part === '' || part === '.' || part === '..')) {
    throw new SortieError('cluster_error', `The cluster listed ${someNames([path])}, which leads out of its folder.`);
  }
}

/** SHA-256 by path; a file that cannot be read is missing. */
export async function remoteHashes(
  site: Site,
  paths: readonly string[],
  signal?: AbortSignal,
): Promise<Map<string, string>> {
  const hashes = new Map<string, string>();
  const unescaped: Record<string, string> = { n: '\n', r: '\r', '\\': '\\' };
  for (let at = 0; at < paths.length; at += 2000) {
    const answer = await site.link.requestBytes('op_hashes', [escapedList(paths.slice(at, at + 2000))], { signal });
    for (const line of Buffer.concat(answer).toString('latin1').split('\n')) {
      const [, isEscaped, hash, name = ''] = /^(\\?)(\w{64}) .(.*)$/s.exec(line) ?? [];
      if (hash) hashes.set(isEscaped ? name.replace(/\\(.)/g, (_, letter) => unescaped[letter] ?? '') : name, hash);
    }
  }
  return hashes;
}

// The listing of a run's working copies. remote/agent/listing.sh describes its records, which come in any order.
import { expectItems } from '../core/frugal-heap.js';
import { type Failure, parseComplaint } from './failures.js';
import { parseEntry, type RemoteFile, recordsIn } from './listing.js';

export interface RunListing {
  /** The folder that the entries' paths start in. */
  base: string;
  /** Parses them anew at each call, so that they need not all be in memory at once. */
  entries(): Iterable<RemoteFile>;
  gaps: Failure[];
  /** The lines of the lists of files, and the marks. */
  others: Set<string>;
}

export function parseRunListing(bytes: Buffer): RunListing {
  const listing: RunListing = { base: '', entries: () => entriesIn(bytes), gaps: [], others: new Set() };
  let count = 0;
  for (const record of recordsIn(bytes)) {
    expectItems(++count);
    if (record.startsWith('!')) listing.gaps.push(parseComplaint(record.slice(1)));
    else if (record.startsWith('/')) listing.base = record;
    else if (!record.startsWith('=')) listing.others.add(record);
  }
  return listing;
}

/** An entry is `=TYPEMODE:SIZE:MTIME/PATH//LINK/CTIME`. No path has two slashes in a row. */
function* entriesIn(bytes: Buffer): Generator<RemoteFile> {
  for (const record of recordsIn(bytes)) {
    const [pathEnd, linkEnd] = [record.indexOf('//'), record.lastIndexOf('/')];
    const entry = parseEntry(record.slice(0, pathEnd));
    if (!entry) continue;
    entry.link = record.slice(pathEnd + 2, linkEnd);
    entry.changedAt = Number(record.slice(linkEnd + 1));
    yield entry;
  }
}

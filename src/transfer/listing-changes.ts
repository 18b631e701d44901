// Listing runs' files again and again, while only the records that have changed cross the network.
// remote/agent/listing-changes.sh is the other side.
import { randomBytes } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { expectItems } from '../core/frugal-heap.js';
import { operations } from '../protocol/operations.js';
import type { Agent } from '../transport/agent.js';
import { parseComplaint } from './failures.js';
import { type Listing, parseEntry, recordsIn } from './listing.js';

interface KeptListing {
  /** The name under which the session keeps it. */
  name: string;
  records: Set<string>;
}

const newName = () => randomBytes(6).toString('hex');

export class RepeatedListings {
  readonly #agent: Agent;
  readonly #kept = new Map<string, KeptListing>();
  /** What the session may keep of requests that failed. */
  readonly #leftOver: string[] = [];
  #busyMs = 0;

  constructor(agent: Agent) {
    this.#agent = agent;
  }

  async list(run: string, signal?: AbortSignal): Promise<Listing> {
    const { name: base, records } = this.#kept.get(run) ?? { name: newName(), records: new Set<string>() };
    const keep = newName();
    const reply = await this.#agent.call(operations.runFileChanges, { run, base, keep }, { signal }).catch((error) => {
      this.#leftOver.push(keep);
      throw error;
    });
    const changes = recordsIn(gunzipSync(Buffer.concat(reply)));
    const [how, milliseconds] = changes.next().value?.split(' ') ?? [];
    if (how !== 'changes') records.clear();
    for (const record of changes) if (!records.delete(record)) expectItems(records.add(record).size);
    this.#kept.set(run, { name: keep, records });
    this.#busyMs += Math.max(0, Number(milliseconds) || 0);
    return listingOf(records);
  }

  /** How long the login node has spent on listing, since the last call. */
  takeBusyMs(): number {
    const milliseconds = this.#busyMs;
    this.#busyMs = 0;
    return milliseconds;
  }

  /** A session may go on for long after the watch. Its end deletes the listings too, so a failure does not matter. */
  forget(): void {
    const names = [...[...this.#kept.values()].map(({ name }) => name), ...this.#leftOver.splice(0)];
    this.#kept.clear();
    if (names.length > 0 && this.#agent.isOpen) this.#agent.call(operations.forgetListings, { names }).catch(() => {});
  }
}

/** An entry is one record here: `=TYPEMODE:SIZE:MTIME/PATH//LINK/CTIME`. No path has two slashes in a row. */
function listingOf(records: Iterable<string>): Listing {
  const listing: Listing = { base: '', entries: [], gaps: [], others: [] };
  for (const record of records) {
    const [pathEnd, linkEnd] = [record.indexOf('//'), record.lastIndexOf('/')];
    const entry = pathEnd < 0 ? undefined : parseEntry(record.slice(0, pathEnd));
    if (entry) {
      entry.link = record.slice(pathEnd + 2, linkEnd);
      entry.changedAt = record.slice(linkEnd + 1);
      listing.entries.push(entry);
    } else if (record.startsWith('!')) {
      listing.gaps.push(parseComplaint(record.slice(1)));
    } else if (record.startsWith('/')) {
      listing.base = record;
    } else {
      listing.others.push(record);
    }
  }
  return listing;
}

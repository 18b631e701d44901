// Listing runs' files again and again, while only the records that have changed cross the network.
// remote/agent/listing-changes.sh is the other side.
import { randomBytes } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { operations } from '../protocol/operations.js';
import type { Agent } from '../transport/agent.js';
import { recordsIn } from './listing.js';

interface KeptListing {
  /** The name under which the session keeps it. */
  name: string;
  records: Buffer;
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

  /** Resolves to all records of the run's listing. */
  async list(run: string, signal?: AbortSignal): Promise<Buffer> {
    const { name: base, records: earlier } = this.#kept.get(run) ?? { name: newName(), records: Buffer.alloc(0) };
    const keep = newName();
    const reply = await this.#agent.call(operations.runFileChanges, { run, base, keep }, { signal }).catch((error) => {
      this.#leftOver.push(keep);
      throw error;
    });
    const bytes = gunzipSync(Buffer.concat(reply));
    const headerEnd = bytes.indexOf(0);
    const [how, milliseconds] = bytes.toString('latin1', 0, headerEnd).split(' ');
    const rest = bytes.subarray(headerEnd + 1);
    const records = how === 'changes' ? withChanges(earlier, rest) : rest;
    this.#kept.set(run, { name: keep, records });
    this.#busyMs += Math.max(0, Number(milliseconds) || 0);
    return records;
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

/** A change that is among the records has gone, and any other is new. */
function withChanges(records: Buffer, changes: Buffer): Buffer {
  const added = new Set(recordsIn(changes));
  const result = Buffer.allocUnsafe(records.length + changes.length);
  let length = 0;
  const write = (record: string) => {
    length += result.write(`${record}\0`, length, 'latin1');
  };
  for (const record of recordsIn(records)) if (!added.delete(record)) write(record);
  for (const record of added) write(record);
  return result.subarray(0, length);
}

import { randomBytes } from 'node:crypto';
import { throwIfAborted } from '../abort.js';
import type { Snapshot } from '../snapshot/index.js';
import type { Session } from '../transport/session.js';
import { text } from '../transport/session.js';
import type { TransferOptions } from './api.js';

/** Above this, a round trip to ask whether the cluster has a pack is cheaper than sending it in vain. */
const ASK_FIRST_BYTES = 32 * 1024 * 1024;

/**
 * Sends the snapshots' new packs without waiting for answers. Returns `upload FILE SIZE` triples, which the next
 * operation of the same session hands to `adopt_pack`.
 */
export async function uploadPacks(
  session: Session,
  snapshots: readonly Snapshot[],
  options: TransferOptions,
): Promise<string[]> {
  const all = snapshots.flatMap((snapshot) =>
    snapshot.packs.filter(({ isNew }) => isNew).map((pack) => ({ ...pack, snapshot })),
  );
  let packs = [...new Map(all.map((pack) => [pack.id, pack])).values()];
  if (packs.some(({ bytes }) => bytes > ASK_FIRST_BYTES)) {
    const lacking = text(
      await session.call(
        'op_lacking',
        packs.map(({ id }) => id),
      ).result,
    );
    packs = packs.filter(({ id }) => lacking.includes(id));
  }
  const totalBytes = packs.reduce((sum, { bytes }) => sum + bytes, 0);
  const report = (bytes: number) => options.onProgress?.({ action: 'upload', bytes, totalBytes });
  const order: string[] = [];
  let done = 0;
  for (const { id, bytes, snapshot } of packs) {
    const name = `${id}.${randomBytes(6).toString('hex')}`;
    let size = 0;
    for await (const piece of gathered(snapshot.openPack(id, (read) => report(done + Math.min(read, bytes))))) {
      throwIfAborted(options.signal);
      await session.write(`packs/${name}`, piece, size === 0);
      size += piece.length;
    }
    done += bytes;
    report(done);
    order.push('upload', name, String(size));
  }
  return order;
}

/** Each write costs the cluster a few processes, so small pieces are joined. */
async function* gathered(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let held: Buffer[] = [];
  let length = 0;
  for await (const piece of pieces) {
    held.push(piece);
    length += piece.length;
    if (length < 384 * 1024) continue;
    yield Buffer.concat(held);
    [held, length] = [[], 0];
  }
  if (length > 0) yield Buffer.concat(held);
}

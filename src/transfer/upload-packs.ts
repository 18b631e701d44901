import { randomBytes } from 'node:crypto';
import { throwIfAborted } from '../core/abort.js';
import { operations } from '../protocol/operations.js';
import { storePath } from '../protocol/store.js';
import type { Snapshot } from '../snapshot/index.js';
import type { Session } from '../transport/session.js';
import type { TransferOptions } from './types.js';

/** Above this, a round trip to ask whether the cluster has a pack is cheaper than sending it in vain. */
const ASK_FIRST_BYTES = 32 * 1024 * 1024;

/** A pack under its temporary name. The next operation of the same session adopts it. */
export interface UploadedPack {
  file: string;
  size: number;
}

/** Sends the snapshots' new packs without waiting for answers. */
export async function uploadPacks(
  session: Session,
  snapshots: readonly Snapshot[],
  options: TransferOptions,
): Promise<UploadedPack[]> {
  const all = snapshots.flatMap((snapshot) =>
    snapshot.packs.filter(({ isNew }) => isNew).map((pack) => ({ ...pack, snapshot })),
  );
  let packs = [...new Map(all.map((pack) => [pack.id, pack])).values()];
  if (packs.some(({ bytes }) => bytes > ASK_FIRST_BYTES)) {
    const lacking = await session.call(operations.lacking, { packs: packs.map(({ id }) => id) }).result;
    packs = packs.filter(({ id }) => lacking.includes(id));
  }
  const totalBytes = packs.reduce((sum, { bytes }) => sum + bytes, 0);
  const report = (bytes: number) => options.onProgress?.({ action: 'upload', bytes, totalBytes });
  const uploads: UploadedPack[] = [];
  let done = 0;
  for (const { id, bytes, snapshot } of packs) {
    const name = `${id}.${randomBytes(6).toString('hex')}`;
    let size = 0;
    for await (const piece of joinSmallPieces(snapshot.openPack(id, (read) => report(done + Math.min(read, bytes))))) {
      throwIfAborted(options.signal);
      await session.write(storePath('packs', name), piece, size === 0 ? 'replace' : 'append');
      size += piece.length;
    }
    done += bytes;
    report(done);
    uploads.push({ file: name, size });
  }
  return uploads;
}

/** Each write costs the cluster a few processes, so small pieces are joined. */
async function* joinSmallPieces(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let held: Buffer[] = [];
  let length = 0;
  for await (const piece of pieces) {
    held.push(piece);
    length += piece.length;
    if (length < 384 * 1024) continue;
    yield Buffer.concat(held);
    held = [];
    length = 0;
  }
  if (length > 0) yield Buffer.concat(held);
}

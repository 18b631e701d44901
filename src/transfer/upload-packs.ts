import { unlessAborted } from '../core/abort.js';
import { operations } from '../protocol/operations.js';
import type { Snapshot } from '../snapshot/index.js';
import { untilAborted } from '../transport/call.js';
import { FIRST_WINDOW_BYTES } from '../transport/link-window.js';
import type { Session } from '../transport/session.js';
import {
  isWorthAsking,
  type Upload,
  type UploadChunk,
  type UploadContent,
  uploadResumably,
} from './resumable-upload.js';
import type { TransferOptions } from './types.js';

/** Sends the snapshots' new packs. The next operation of the same session adopts them. */
export async function uploadPacks(
  session: Session,
  snapshots: readonly Snapshot[],
  { signal, onProgress }: TransferOptions,
): Promise<Upload[]> {
  let packs = newPacksOf(snapshots);
  let mayResume = true;
  if (packs.some(isWorthAsking)) {
    const asking = session.call(operations.lacking, { packs: packs.map(({ id }) => id) });
    const lacking = await untilAborted(asking, { signal });
    packs = packs.filter(({ id }) => lacking.includes(id));
    mayResume = lacking.includes('unfinished');
  }
  const totalBytes = packs.reduce((sum, { sourceBytes }) => sum + sourceBytes, 0);
  const report = (bytes: number) => onProgress?.({ action: 'upload', bytes, totalBytes });
  const uploads: Upload[] = [];
  let doneBytes = 0;
  for (const pack of packs) {
    // An upload is complete only once it has arrived.
    const onSent = (bytes: number) => report(doneBytes + Math.min(bytes, pack.sourceBytes - 1));
    uploads.push(await uploadResumably(session, pack, { signal, onSent, mayResume }));
    doneBytes += pack.sourceBytes;
  }
  // The request that follows may be one that cannot be repeated, so it must not be lost behind a long upload.
  const sentBytes = uploads.reduce((sum, { size }) => sum + size, 0);
  if (sentBytes > FIRST_WINDOW_BYTES) await unlessAborted(session.drain(), signal);
  if (packs.length > 0) report(totalBytes);
  return uploads;
}

function newPacksOf(snapshots: readonly Snapshot[]): UploadContent[] {
  const packs = new Map<string, UploadContent>();
  for (const snapshot of snapshots) {
    for (const { id, bytes, isNew } of snapshot.packs) {
      if (isNew) packs.set(id, { id, sourceBytes: bytes, open: () => joinMembers(snapshot.openPack(id)) });
    }
  }
  return [...packs.values()];
}

/** Each write costs the cluster a few processes, so small gzip members are joined. */
async function* joinMembers(members: AsyncIterable<Buffer>): AsyncGenerator<UploadChunk> {
  let held: Buffer[] = [];
  let length = 0;
  for await (const member of members) {
    held.push(member);
    length += member.length;
    if (length < 384 * 1024) continue;
    yield chunkOf(held);
    held = [];
    length = 0;
  }
  if (length > 0) yield chunkOf(held);
}

/** A gzip member ends with its size before compression. */
const chunkOf = (members: Buffer[]): UploadChunk => ({
  bytes: Buffer.concat(members),
  sourceBytes: members.reduce((sum, member) => sum + member.readUInt32LE(member.length - 4), 0),
});

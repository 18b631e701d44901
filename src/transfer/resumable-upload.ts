// An upload into the store that carries on where an earlier one of the same content stopped.

import { createHash, randomBytes } from 'node:crypto';
import { throwIfAborted, unlessAborted } from '../core/abort.js';
import { operations } from '../protocol/operations.js';
import { storePath } from '../protocol/store.js';
import { untilAborted } from '../transport/call.js';
import type { Session } from '../transport/session.js';

/** Above this, a round trip to ask what the cluster has is cheaper than sending it in vain. */
const ASK_FIRST_BYTES = 512 * 1024;
const REMEMBERED_UPLOADS = 100;

export interface UploadContent {
  /** Hexadecimal digits that name it. */
  id: string;
  /** Its size in the user's terms, which for a pack is the size before compression. */
  sourceBytes: number;
  /** Reads it from the start. */
  open(): AsyncIterable<UploadChunk>;
}

export interface UploadChunk {
  bytes: Buffer;
  /** How much of the content's `sourceBytes` it stands for. */
  sourceBytes: number;
}

/** A file in packs/, under its temporary name. */
export interface Upload {
  file: string;
  size: number;
}

interface UploadOptions {
  signal?: AbortSignal;
  onSent(sourceBytes: number): void;
  /** False if the cluster has just said that it has no unfinished upload, which saves a round trip. */
  mayResume?: boolean;
}

/** The start of the content, as the cluster has it. */
interface UploadedStart {
  size: number;
  hash: string;
}

/** This process's latest upload of each content, by id, with the files of the interrupted ones before it. */
const latestUploads = new Map<string, { files: string[]; session: Session }>();

function interruptedUploads(id: string): string[] {
  const latest = latestUploads.get(id);
  return latest?.session.lost ? latest.files : [];
}

/** Whether to spend a round trip on what the cluster may have of it. */
export const isWorthAsking = ({ id, sourceBytes }: UploadContent): boolean =>
  sourceBytes > ASK_FIRST_BYTES || interruptedUploads(id).length > 0;

/** Resolves when the last byte is on its way. The next operation of the same session sees the file. */
export async function uploadResumably(
  session: Session,
  content: UploadContent,
  options: UploadOptions,
): Promise<Upload> {
  const file = `${content.id}.${randomBytes(6).toString('hex')}`;
  const args = { file, earlier: interruptedUploads(content.id) };
  const asking =
    options.mayResume !== false && isWorthAsking(content)
      ? untilAborted(session.call(operations.resumeUpload, args), options)
      : undefined;
  remember(content.id, [...args.earlier, file], session);
  const [, size, hash] = /^(\d+)\n(\w+)/.exec((await asking) ?? '') ?? [];
  try {
    const resumed = hash ? await sendAfter({ size: Number(size), hash }, session, content, file, options) : undefined;
    return resumed ?? ((await sendAfter(undefined, session, content, file, options)) as Upload);
  } catch (error) {
    // After a lost connection or Ctrl-C the same content will come again. After an edit, say, it will not.
    if (!session.lost && !options.signal?.aborted) session.post(operations.discardUpload, { file });
    throw error;
  }
}

function remember(id: string, files: string[], session: Session): void {
  latestUploads.delete(id);
  latestUploads.set(id, { files, session });
  for (const oldest of [...latestUploads.keys()].slice(0, -REMEMBERED_UPLOADS)) latestUploads.delete(oldest);
}

/** Sends what follows `start`. If the content begins otherwise, it sends nothing and resolves to undefined. */
async function sendAfter(
  start: UploadedStart | undefined,
  session: Session,
  content: UploadContent,
  file: string,
  { signal, onSent }: UploadOptions,
): Promise<Upload | undefined> {
  const startSize = start?.size ?? 0;
  const startHash = createHash('sha256');
  let size = 0;
  let doneBytes = 0;
  for await (const { bytes, sourceBytes } of content.open()) {
    throwIfAborted(signal);
    const skipped = bytes.subarray(0, Math.max(0, startSize - size));
    startHash.update(skipped);
    const endsStart = skipped.length > 0 && size + skipped.length === startSize;
    if (endsStart && startHash.copy().digest('hex') !== start?.hash) return undefined;

    if (skipped.length < bytes.length) {
      const mode = size + skipped.length === 0 ? 'replace' : 'append';
      const onPiece = (sent: number) => {
        throwIfAborted(signal);
        onSent(doneBytes + Math.floor((sourceBytes * (skipped.length + sent)) / bytes.length));
      };
      await unlessAborted(
        session.write(storePath('packs', file), bytes.subarray(skipped.length), mode, onPiece),
        signal,
      );
    }
    size += bytes.length;
    doneBytes += sourceBytes;
  }
  if (size < startSize) return undefined;
  if (size === 0) await session.write(storePath('packs', file), Buffer.alloc(0), 'replace');
  return { file, size };
}

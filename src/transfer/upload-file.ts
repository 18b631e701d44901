import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { operations } from '../protocol/operations.js';
import { untilAborted } from '../transport/call.js';
import type { Session } from '../transport/session.js';
import { shortHash } from './local.js';
import { type UploadChunk, uploadResumably } from './resumable-upload.js';
import type { TransferOptions } from './types.js';

/** Puts a local file into the store, where its folder must exist. Resolves to its size. */
export async function uploadFile(
  session: Session,
  source: string,
  pathInStore: string,
  { signal, onProgress }: TransferOptions,
): Promise<number> {
  const { size: totalBytes, mtimeMs } = await stat(source);
  const id = shortHash(`${source} ${totalBytes} ${mtimeMs}`);
  const onSent = (bytes: number) => onProgress?.({ action: 'upload', bytes, totalBytes });
  const content = { id, sourceBytes: totalBytes, open: () => chunksOf(source) };
  const upload = await uploadResumably(session, content, { signal, onSent });
  await untilAborted(session.call(operations.finishUpload, { ...upload, path: pathInStore }), { signal });
  return upload.size;
}

async function* chunksOf(source: string): AsyncGenerator<UploadChunk> {
  for await (const bytes of createReadStream(source, { highWaterMark: 512 * 1024 })) {
    yield { bytes, sourceBytes: bytes.length };
  }
}

// Brings frozen code back from the cluster.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { throwIfAborted } from '../../core/abort.js';
import { hasCode, SortieError } from '../../core/errors.js';
import type { FrozenCode } from '../../plan/records.js';
import { runFolder, storePath } from '../../protocol/store.js';
import type { Pack, PackedFile } from '../../snapshot/packed-file.js';
import { Contents, type FileSet } from '../../snapshot/unpack.js';
import { download } from '../../transfer/copy.js';
import { explainLocalError } from '../../transfer/local.js';
import type { TransferServices } from '../../transfer/services.js';
import type { TransferOptions } from '../../transfer/types.js';
import type { RunReader } from '../reader.js';

export type ProvenanceServices = TransferServices & { reader: RunReader };

/** A snapshot that a run holds. */
export interface StoredCode {
  services: ProvenanceServices;
  run: string;
  code: Pick<FrozenCode, 'packs' | 'dead' | 'folders'>;
}

export interface CodeReader {
  /** The files are good until `withCodeReader` ends. */
  read(stored: StoredCode): Promise<FileSet & { packs: Pack[] }>;
}

/** Each pack is downloaded once, however many snapshots have it. */
export async function withCodeReader<T>(
  { signal, onProgress }: TransferOptions,
  use: (reader: CodeReader) => Promise<T>,
): Promise<T> {
  let scratch: { folder: string; contents: Contents } | undefined;
  const packs = new Map<string, Promise<Pack>>();

  async function read(stored: StoredCode): ReturnType<CodeReader['read']> {
    scratch ??= makeScratch();
    const { folder, contents } = scratch;
    const fetchPack = async (id: string): Promise<Pack> => {
      const archive = join(folder, `${packs.size}.tgz`);
      await downloadPack(stored, id, archive, { signal, onProgress });
      const entries = await contents.unpack(archive, signal).catch((error) => {
        throwIfAborted(signal);
        if (error.syscall) explainLocalError(error);
        throw lostCodeError(stored.run, `is damaged (${error.message})`);
      });
      rmSync(archive);
      return { id, entries };
    };
    const own: Pack[] = [];
    for (const id of stored.code.packs) {
      if (!packs.has(id)) packs.set(id, fetchPack(id));
      own.push(await (packs.get(id) as Promise<Pack>));
    }
    const files = new Map<string, PackedFile>();
    for (const { entries } of own) for (const entry of entries) files.set(entry.path, entry);
    for (const path of stored.code.dead) files.delete(path);
    return { files, packs: own, locate: contents.locate };
  }

  try {
    return await use({ read });
  } finally {
    await Promise.allSettled(packs.values());
    if (scratch) rmSync(scratch.folder, { recursive: true, force: true });
  }
}

function makeScratch() {
  try {
    const folder = mkdtempSync(join(tmpdir(), 'sortie-code-'));
    return { folder, contents: new Contents(folder) };
  } catch (error) {
    return explainLocalError(error);
  }
}

/** The run's own link to the pack, or else the store's: a purge may take either. */
async function downloadPack({ services, run }: StoredCode, id: string, to: string, options: TransferOptions) {
  const { store } = services.reader.clusterInfo;
  for (const folder of [`${runFolder(run)}/packs`, storePath('packs')]) {
    try {
      return await download(services, `${store}/${folder}/${id}.tgz`, to, options);
    } catch (error) {
      if (!hasCode(error, 'not_found')) throw error;
    }
  }
  throw lostCodeError(run, 'is gone, perhaps by a purge of old files');
}

const lostCodeError = (run: string, what: string) =>
  new SortieError('not_found', `The frozen code of ${run} ${what}.`, {
    hint: `\`sortie status ${run}\` shows its commit, and the folder with its working copy.`,
  });

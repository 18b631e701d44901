// Putting the cluster's files into a local folder. Nothing is written through a symbolic link below that folder.

import { type BigIntStats, chmodSync, readlinkSync, renameSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { posix } from 'node:path';
import { Appender, type GrownFile, mayHaveGrown } from './append.js';
import { onDisk, toText } from './byte-paths.js';
import { attempt, type Failure, failureOf } from './failures.js';
import { Fetcher } from './fetch.js';
import { Folders } from './folders.js';
import { fileWith, remoteHashes, type WantedFile } from './listing.js';
import { localHash, localStamp, lstatIfAny, partialName } from './local.js';
import type { TransferServices } from './services.js';
import type { Transfer, TransferOptions } from './types.js';

/** What is known of a local file takes much memory, so it is kept for only this many at a time. */
const COMPARED_AT_ONCE = 2000;

/** How to treat the files that are here already. */
export interface OverwritePolicy {
  /** Whether they are known to be alike, without reading either. */
  isCurrent(file: WantedFile, here: BigIntStats): boolean;
  mayReplace(file: WantedFile, here: BigIntStats): boolean;
  /** Whether a shorter local file may get the rest appended, if it proves to be the start of the cluster's. */
  mayExtend?(file: WantedFile, here: BigIntStats): boolean;
  /** Hears of each file that is now known to be alike on both sides. */
  onAlike?(file: WantedFile, here: BigIntStats, wasWritten: boolean): void;
}

export interface Received extends Transfer {
  /** Local files that differ, and were kept. */
  kept: string[];
  /** Local paths of another kind, such as a link where a folder is needed. */
  obstacles: string[];
  /** What could not be read there, or written here. */
  failures: Failure[];
}

export async function receive(
  services: TransferServices,
  wanted: readonly WantedFile[],
  root: string,
  policy: OverwritePolicy,
  options: TransferOptions,
): Promise<Received> {
  const result: Received = { directory: toText(root), files: [], unchanged: 0, kept: [], obstacles: [], failures: [] };
  const { failures } = result;
  const folders = new Folders(root);
  // The files to bring, each with the stamp that its local version had when that was decided.
  const before = new Map<string, string>();
  const bring = (file: WantedFile, here: BigIntStats | undefined) => {
    if (!here || policy.mayReplace(file, here)) before.set(file.path, localStamp(here));
    else result.kept.push(file.path);
  };
  const sizes = new Map<string, number>();
  const appender = new Appender(services, options, (file, here, isWhole) => {
    if (isWhole) sizes.set(file.path, file.size);
    policy.onAlike?.(isWhole ? file : fileWith(file, { isFresh: true }), here, true);
  });
  for (let at = 0; at < wanted.length; at += COMPARED_AT_ONCE) {
    const some = wanted.slice(at, at + COMPARED_AT_ONCE);
    const grown: GrownFile[] = [];
    for (const [file, here] of await findDiffering(services, some, folders, policy, result, options.signal)) {
      if (!mayHaveGrown(file, here) || !policy.mayExtend?.(file, here)) bring(file, here);
      else grown.push({ file, here, target: `${root}/${file.path}` });
    }
    for (const { file, here } of await appender.appendAll(grown)) bring(file, here);
  }
  const writtenInodes = new Set<number | bigint>();
  const place = (file: WantedFile, partial: string) => {
    const target = `${root}/${file.path}`;
    try {
      const here = lstatIfAny(target);
      // It may be another file's name in other letter case, or have been edited during the transfer.
      const isUnexpected = here !== undefined && localStamp(here) !== before.get(file.path);
      if (isUnexpected && writtenInodes.has(inodeOf(here))) {
        failures.push({ path: file.path, reason: 'has the same name as another file', side: 'here' });
      } else if (isUnexpected && !policy.mayReplace(file, here)) {
        result.kept.push(file.path);
      } else {
        renameSync(onDisk(partial), onDisk(target));
        const written = lstatIfAny(target) as BigIntStats;
        writtenInodes.add(inodeOf(written));
        sizes.set(file.path, file.size);
        policy.onAlike?.(file, written, true);
      }
    } finally {
      if (!sizes.has(file.path)) rmSync(onDisk(partial), { force: true });
    }
  };
  const needed = (type: string) => wanted.filter((file) => file.type === type && before.has(file.path));
  for (const { path } of needed('d')) attempt(failures, path, () => folders.make(path));
  await new Fetcher(services, options).fetchAll(needed('f'), {
    prepare: ({ path }) => `${folders.make(posix.dirname(path))}/${posix.basename(path)}`,
    accept(file, partial) {
      chmodSync(onDisk(partial), file.mode | 0o400);
      utimesSync(onDisk(partial), new Date(), `${file.modified}`);
      place(file, partial);
    },
    failures,
  });
  // Links come last, after all their folders, so that no later write can pass through one.
  const links = needed('l').filter(({ path }) => attempt(failures, path, () => folders.make(posix.dirname(path))));
  for (const file of links) {
    const partial = `${folders.make(posix.dirname(file.path))}/${partialName(file.path, file.stamp)}`;
    attempt(failures, file.path, () => {
      rmSync(onDisk(partial), { force: true });
      symlinkSync(onDisk(file.link), onDisk(partial));
      place(file, partial);
    });
  }
  result.files = wanted.flatMap(({ path }) =>
    sizes.has(path) ? { path: toText(path), size: sizes.get(path) ?? 0 } : [],
  );
  return { ...result, obstacles: [...new Set(result.obstacles)] };
}

/** A number takes less memory, where it is exact. */
const inodeOf = ({ ino }: BigIntStats) => (ino <= Number.MAX_SAFE_INTEGER ? Number(ino) : ino);

/** Those that are missing or differ, each with what is here. Counts the others in `result`. */
async function findDiffering(
  services: TransferServices,
  wanted: readonly WantedFile[],
  folders: Folders,
  policy: OverwritePolicy,
  result: Received,
  signal?: AbortSignal,
): Promise<[WantedFile, BigIntStats | undefined][]> {
  const differing: [WantedFile, BigIntStats | undefined][] = [];
  const doubtful: [WantedFile, BigIntStats][] = [];
  const alike = (file: WantedFile, here: BigIntStats) => {
    result.unchanged++;
    policy.onAlike?.(file, here, false);
  };
  const compare = (file: WantedFile) => {
    const target = `${folders.root}/${file.path}`;
    const obstacle = folders.obstacleTo(file.type === 'd' ? file.path : posix.dirname(file.path));
    const here = obstacle || file.type === 'd' ? undefined : lstatIfAny(target);
    if (obstacle || (here && !here.isFile() && !here.isSymbolicLink())) {
      result.obstacles.push(obstacle ?? file.path);
    } else if (file.type === 'l' && here?.isSymbolicLink() && readlinkSync(onDisk(target), 'latin1') === file.link) {
      alike(file, here);
    } else if (file.type !== 'f' || !here?.isFile() || Number(here.size) !== file.size) {
      differing.push([file, here]);
    } else if (policy.isCurrent(file, here)) {
      alike(file, here);
    } else {
      doubtful.push([file, here]);
    }
  };
  for (const file of wanted) attempt(result.failures, file.path, () => compare(file));
  const sources = doubtful.map(([{ source }]) => source);
  const hashes = await remoteHashes(services.agent, sources, signal);
  for (const [file, here] of doubtful) {
    try {
      if (hashes.get(file.source) === (await localHash(`${folders.root}/${file.path}`, signal))) alike(file, here);
      else differing.push([file, here]);
    } catch (error) {
      result.failures.push(failureOf(file.path, error));
    }
  }
  return differing;
}

// Putting the cluster's files into a local folder. Nothing is written through a symbolic link below that folder.

import {
  type BigIntStats,
  chmodSync,
  mkdirSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { posix } from 'node:path';
import { onDisk, toText } from './byte-paths.js';
import { Fetcher } from './fetch.js';
import { remoteHashes, type WantedFile } from './listing.js';
import { localHash, localStamp, lstatIfAny, partialName } from './local.js';
import type { TransferServices } from './services.js';
import type { Transfer, TransferOptions } from './types.js';

/** How to treat the files that are here already. */
export interface OverwritePolicy {
  /** Whether they are known to be alike, without reading either. */
  isCurrent(file: WantedFile, here: BigIntStats): boolean;
  mayReplace(file: WantedFile, here: BigIntStats): boolean;
  /** Hears of each file that is now known to be alike on both sides. */
  onAlike?(file: WantedFile, here: BigIntStats): void;
}

export interface Received extends Transfer {
  /** Local files that differ, and were kept. */
  kept: string[];
  /** Local paths of another kind, such as a link where a folder is needed. */
  obstacles: string[];
}

export async function receive(
  services: TransferServices,
  wanted: readonly WantedFile[],
  root: string,
  policy: OverwritePolicy,
  options: TransferOptions,
): Promise<Received> {
  const result: Received = { directory: toText(root), files: [], unchanged: 0, kept: [], obstacles: [] };
  const folders = new Folders(root);
  // The files to bring, each with the stamp that its local version had when that was decided.
  const before = new Map<string, string>();
  for (const [file, here] of await findDiffering(services, wanted, folders, policy, result, options.signal)) {
    if (!here || policy.mayReplace(file, here)) before.set(file.path, localStamp(here));
    else result.kept.push(file.path);
  }
  const sizes = new Map<string, number>();
  const place = (file: WantedFile, partial: string) => {
    const target = `${root}/${file.path}`;
    // It may have been edited during the transfer, or be another file's name in other letter case.
    const here = lstatIfAny(target);
    if (here && localStamp(here) !== before.get(file.path) && !policy.mayReplace(file, here)) {
      result.kept.push(file.path);
      return rmSync(onDisk(partial));
    }
    renameSync(onDisk(partial), onDisk(target));
    sizes.set(file.path, file.size);
    policy.onAlike?.(file, lstatIfAny(target) as BigIntStats);
  };
  const needed = (type: string) => wanted.filter((file) => file.type === type && before.has(file.path));
  for (const { path } of needed('d')) folders.make(path);
  await new Fetcher(services, options).fetchAll(needed('f'), {
    prepare: ({ path }) => `${folders.make(posix.dirname(path))}/${posix.basename(path)}`,
    accept(file, partial) {
      chmodSync(onDisk(partial), file.mode | 0o400);
      utimesSync(onDisk(partial), new Date(), `${file.modified}`);
      place(file, partial);
    },
  });
  // Links come last, after all their folders, so that no later write can pass through one.
  const links = needed('l').map((file) => ({ file, folder: folders.make(posix.dirname(file.path)) }));
  for (const { file, folder } of links) {
    const partial = `${folder}/${partialName(file.path, file.stamp)}`;
    rmSync(onDisk(partial), { force: true });
    symlinkSync(onDisk(file.link), onDisk(partial));
    place(file, partial);
  }
  result.files = wanted.flatMap(({ path }) =>
    sizes.has(path) ? { path: toText(path), size: sizes.get(path) ?? 0 } : [],
  );
  return { ...result, obstacles: [...new Set(result.obstacles)] };
}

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
    policy.onAlike?.(file, here);
  };
  for (const file of wanted) {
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
  }
  const sources = doubtful.map(([{ source }]) => source);
  const hashes = await remoteHashes(services.agent, sources, signal);
  for (const [file, here] of doubtful) {
    if (hashes.get(file.source) === (await localHash(`${folders.root}/${file.path}`, signal))) alike(file, here);
    else differing.push([file, here]);
  }
  return differing;
}

class Folders {
  readonly #obstacles = new Map<string, string | undefined>([['.', undefined]]);
  readonly #made = new Set<string>();

  constructor(readonly root: string) {}

  /** The first part of the path that exists and is no real folder. */
  obstacleTo(folder: string): string | undefined {
    if (!this.#obstacles.has(folder)) {
      const isObstacle = () => lstatIfAny(`${this.root}/${folder}`)?.isDirectory() === false;
      const above = this.obstacleTo(posix.dirname(folder));
      this.#obstacles.set(folder, above ?? (isObstacle() ? folder : undefined));
    }
    return this.#obstacles.get(folder);
  }

  make(folder: string): string {
    const path = posix.join(this.root, folder);
    if (!this.#made.has(path)) mkdirSync(onDisk(path), { recursive: true });
    this.#made.add(path);
    return path;
  }
}

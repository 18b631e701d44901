// Bringing a folder on the cluster up to date with local files, deleting nothing.

import { type BigIntStats, lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { posix } from 'node:path';
import { throwIfAborted } from '../core/abort.js';
import { SortieError } from '../core/errors.js';
import { onDisk, someNames, toText } from './byte-paths.js';
import { attempt, type Failure, failuresError } from './failures.js';
import { type RemoteFile, remoteHashes } from './listing.js';
import { isSameTime, localHash, PARTIAL_PREFIX } from './local.js';
import { type LocalFile, Sender } from './send.js';
import type { TransferServices } from './services.js';
import type { Transfer, TransferOptions } from './types.js';

interface LocalTree {
  /** Each folder before its contents. */
  files: LocalFile[];
  /** What could not be looked at. */
  failures: Failure[];
}

/** What is at `source`. Links are not followed. */
export function walk(source: string, path: string, tree: LocalTree = { files: [], failures: [] }): LocalTree {
  const names = attempt(tree.failures, path, () => {
    const stats = lstatSync(onDisk(source), { bigint: true });
    tree.files.push({ source, path, stats, size: stats.isFile() ? Number(stats.size) : 0 });
    return stats.isDirectory() ? readdirSync(onDisk(source), 'latin1').sort() : [];
  });
  for (const name of names ?? []) {
    if (!name.startsWith(PARTIAL_PREFIX)) walk(`${source}/${name}`, `${path}/${name}`, tree);
  }
  return tree;
}

export async function sendTree(
  services: TransferServices,
  { files: local, failures }: LocalTree,
  existing: readonly RemoteFile[],
  root: string,
  options: TransferOptions,
): Promise<Transfer> {
  const { signal } = options;
  const there = new Map(existing.map((entry) => [entry.path, entry]));
  const ofType = (type: string, all = local) => all.filter(({ stats }) => typeOf(stats) === type);
  const whole = (path: string) => posix.join(root, path);
  refuseObstacles(local, there, root);
  const special = ofType('other').map(({ path }) => path);
  if (special.length > 0) services.note(`Left out what is no file, folder or link: ${someNames(special)}.`);

  const sameSize = ofType('f').filter(
    ({ path, size }) => there.get(path)?.type === 'f' && there.get(path)?.size === size,
  );
  const doubtful = sameSize.filter(({ path, stats }) => !hasTime(stats, there.get(path) as RemoteFile));
  const doubtfulPaths = doubtful.map(({ path }) => whole(path));
  const hashes = await remoteHashes(services.agent, doubtfulPaths, signal);
  const alike = new Set([...sameSize, ...ofType('l').filter((link) => there.get(link.path)?.link === textOf(link))]);
  for (const file of doubtful) {
    // One that cannot be read is named when it is sent.
    const hash = await localHash(file.source, signal).catch(() => throwIfAborted(signal));
    if (!hash || hashes.get(whole(file.path)) !== hash) alike.delete(file);
  }

  const needed = local.filter((file) => !alike.has(file) && 'fl'.includes(typeOf(file.stats)));
  const folders = ofType('d').flatMap(({ path }) => (there.has(path) ? [] : whole(path)));
  const links = ofType('l', needed).flatMap((link) => [textOf(link), whole(link.path)]);
  const totalBytes = needed.reduce((sum, { size }) => sum + size, 0);
  const sender = new Sender(services.agent, totalBytes, options);
  if (needed.length + folders.length > 0) failures.push(...(await sender.make([root, ...folders], links)));
  failures.push(...(await sender.sendFiles(ofType('f', needed), root)));
  const named = failures.map((failure) => ({ ...failure, path: failure.path.replace(posix.join(root, '/'), '') }));
  if (named.length > 0) throw failuresError(named, local.length > 1 ? 'Everything else was copied.' : '');
  const files = needed.map(({ path, size }) => ({ path: toText(path), size }));
  return { directory: toText(root), files, unchanged: alike.size };
}

function refuseObstacles(local: readonly LocalFile[], there: ReadonlyMap<string, RemoteFile>, root: string): void {
  const obstacles = local.filter(({ path, stats }) => {
    const type = there.get(path)?.type;
    return type && !(stats.isDirectory() ? 'd' : 'fl').includes(type);
  });
  if (obstacles.length === 0) return;
  const names = someNames(obstacles.map(({ path }) => posix.join(root, path)));
  throw new SortieError('conflict', `On the cluster, a link, file or folder is in the way: ${names}.`, {
    hint: 'Nothing was copied. Move it, or copy to another path.',
  });
}

const typeOf = (stats: BigIntStats): string =>
  stats.isFile() ? 'f' : stats.isDirectory() ? 'd' : stats.isSymbolicLink() ? 'l' : 'other';

const textOf = ({ source }: LocalFile): string => readlinkSync(onDisk(source), 'latin1');

/** Archives, and file systems such as Lustre, keep whole seconds. */
const hasTime = (stats: BigIntStats, { modified }: RemoteFile): boolean =>
  isSameTime(stats, modified) || Math.floor(Number(stats.mtimeMs) / 1000) === modified;

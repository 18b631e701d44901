// Bringing a folder on the cluster up to date with local files, deleting nothing.

import { type BigIntStats, lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { posix } from 'node:path';
import { SortieError } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import { escapedList, onDisk, someNames, toText } from './byte-paths.js';
import { type RemoteFile, remoteHashes } from './listing.js';
import { isSameTime, localHash, PARTIAL_PREFIX } from './local.js';
import { type LocalFile, Sender } from './send.js';
import type { TransferServices } from './services.js';
import type { Transfer, TransferOptions } from './types.js';

/** What is at `source`, each folder before its contents. Links are not followed. */
export function walk(source: string, path: string, found: LocalFile[] = []): LocalFile[] {
  const stats = lstatSync(onDisk(source), { bigint: true });
  found.push({ source, path, stats, size: stats.isFile() ? Number(stats.size) : 0 });
  for (const name of stats.isDirectory() ? readdirSync(onDisk(source), 'latin1').sort() : []) {
    if (!name.startsWith(PARTIAL_PREFIX)) walk(`${source}/${name}`, `${path}/${name}`, found);
  }
  return found;
}

export async function sendTree(
  services: TransferServices,
  local: readonly LocalFile[],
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
    if (hashes.get(whole(file.path)) !== (await localHash(file.source, signal))) alike.delete(file);
  }

  const needed = local.filter((file) => !alike.has(file) && 'fl'.includes(typeOf(file.stats)));
  const folders = ofType('d').flatMap(({ path }) => (there.has(path) ? [] : whole(path)));
  const links = ofType('l', needed).flatMap((link) => [textOf(link), whole(link.path)]);
  if (needed.length + folders.length > 0) {
    await services.agent.call(
      operations.make,
      { folders: escapedList([root, ...folders]), links: escapedList(links) },
      { signal },
    );
  }
  const totalBytes = needed.reduce((sum, { size }) => sum + size, 0);
  await new Sender(services.agent, totalBytes, options).sendFiles(ofType('f', needed), root);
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

// `cp`: which path is copied to which. A file goes into a target that is a folder. A folder becomes the target, so
// that the same command carries on where it stopped, unless the target is written as a place to put things in.

import { createReadStream, createWriteStream, realpathSync, statSync } from 'node:fs';
import { basename, posix, resolve } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { unlessAborted } from '../core/abort.js';
import { hasCode, SortieError } from '../core/errors.js';
import { someNames, toBytes, toText } from './byte-paths.js';
import { type Failure, failureOf, failuresError } from './failures.js';
import { Fetcher } from './fetch.js';
import { checkInside, isMissing, listTree, type WantedFile } from './listing.js';
import { explainLocalError, isSameTime, PARTIAL_PREFIX } from './local.js';
import { type OverwritePolicy, receive } from './receive.js';
import { Sender } from './send.js';
import { sendTree, walk } from './send-tree.js';
import type { TransferServices } from './services.js';
import type { Transfer, TransferOptions } from './types.js';

/** A target that means "into this folder": `.`, `..`, `~`, a variable such as `$SCRATCH`, or anything that ends in a slash. */
const FOLDER_TARGET = /(^|\/)\.{0,2}$|^~$|^\$(\w+|\{\w+\})$/;

export const upload = (
  services: TransferServices,
  source: string | Readable,
  target: string,
  options: TransferOptions,
) =>
  (typeof source === 'string'
    ? uploadPath(services, source, target, options)
    : uploadStream(services, source, target, options)
  ).catch(explainLocalError);

export const download = (
  services: TransferServices,
  source: string,
  target: string | Writable,
  options: TransferOptions,
) => downloadPath(services, source, target, options).catch(explainLocalError);

async function uploadPath(
  services: TransferServices,
  source: string,
  target: string,
  options: TransferOptions,
): Promise<Transfer> {
  const stats = statSync(source, { throwIfNoEntry: false });
  if (!stats) throw new SortieError('not_found', `There is no ${source} on this machine.`, { hint: 'Check the path.' });
  if (!stats.isDirectory() && !stats.isFile()) return uploadStream(services, createReadStream(source), target, options);
  const real = toBytes(realpathSync(source));
  const name = stats.isDirectory() ? innerName(source, basename(resolve(source)), target) : basename(source);
  const there = await listTree(
    services.agent,
    { path: name && FOLDER_TARGET.test(target) ? `${target}/` : target, name },
    options.signal,
  );
  const base = posix.resolve(there.base);
  // Seen from the folder above, a file and a folder are the same case.
  const top = posix.basename(base);
  const existing = there.entries.map((entry) => ({ ...entry, path: posix.join(top, entry.path) }));
  const transfer = await sendTree(services, walk(real, top), existing, posix.dirname(base), options);
  if (!stats.isDirectory()) return transfer;
  const files = transfer.files.map(({ path, size }) => ({ path: path.slice(toText(top).length + 1), size }));
  return { ...transfer, directory: toText(base), files };
}

async function uploadStream(
  services: TransferServices,
  source: Readable,
  target: string,
  options: TransferOptions,
): Promise<Transfer> {
  const { base, entries } = await listTree(services.agent, { path: target, name: PARTIAL_PREFIX }, options.signal);
  if (base.endsWith(PARTIAL_PREFIX) || entries.some(({ type }) => type !== 'f')) {
    throw new SortieError('usage', `${target} is not a file, and a stream has no name of its own.`, {
      hint: 'Give the whole path of the file to write.',
    });
  }
  const size = await new Sender(services.agent, 0, options).sendStream(source, base, entries[0]?.mode);
  return {
    directory: toText(posix.dirname(base)),
    files: [{ path: toText(posix.basename(base)), size }],
    unchanged: 0,
  };
}

async function downloadPath(
  services: TransferServices,
  source: string,
  target: string | Writable,
  options: TransferOptions,
): Promise<Transfer> {
  const listing = await listTree(services.agent, { path: source }, options.signal);
  const { base, entries } = listing;
  const gaps = listing.gaps.filter((gap) => !isMissing(gap));
  const [top, ...inner] = entries.map((entry) => ({ ...entry, source: entry.path ? `${base}/${entry.path}` : base }));
  const name = toText(posix.basename(posix.resolve(base)));
  if (!top && gaps.length > 0) throw failuresError(gaps, '');
  if (!top) {
    throw new SortieError('not_found', `There is no ${toText(base)} on ${services.agent.clusterName}.`, {
      hint: 'A relative path starts in your home there. To look around: sortie exec --login -- ls',
    });
  }
  if (top.type !== 'f' && (top.type !== 'd' || typeof target !== 'string')) {
    throw new SortieError('usage', `${source} is not a plain file.`, { hint: 'Name one file.' });
  }
  if (typeof target !== 'string') return downloadStream(services, { ...top, path: toBytes(name) }, target, options);
  const stats = statSync(target, { throwIfNoEntry: false });
  if (top.type === 'd') {
    for (const { path } of inner) checkInside(path);
    const plain = inner.filter(
      ({ type, path }) => 'fdl'.includes(type) && !posix.basename(path).startsWith(PARTIAL_PREFIX),
    );
    const special = inner.filter(({ type }) => !'fdl'.includes(type)).map(({ path }) => path);
    if (special.length > 0) services.note(`Left out what is no file, folder or link: ${someNames(special)}.`);
    return downloadInto(
      services,
      [{ ...top, path: '.' }, ...plain],
      resolve(target, innerName(source, name, target)),
      options,
      gaps.map((gap) => ({ ...gap, path: gap.path.replace(`${base.replace(/\/$/, '')}/`, '') || gap.path })),
    );
  }
  if (stats && !stats.isFile() && !stats.isDirectory()) {
    const device = createWriteStream(target);
    const copying = downloadStream(services, { ...top, path: toBytes(name) }, device, options).finally(() =>
      device.end(),
    );
    return (await Promise.all([copying, finished(device)]))[0];
  }
  const isFolder = stats?.isDirectory() || target.endsWith('/');
  const existing = stats && realpathSync(target);
  const path = isFolder ? resolve(target, name) : (existing ?? resolve(target));
  return downloadInto(services, [{ ...top, path: toBytes(basename(path)) }], posix.dirname(path), options);
}

/** The name that a folder gets within the target; empty where the target itself is the copy. */
function innerName(source: string, name: string, target: string): string {
  const wantsContents = /(^|\/)\.\/?$/.test(source);
  const repeatsName = target.endsWith('/') && basename(target) === name;
  return FOLDER_TARGET.test(target) && !wantsContents && !repeatsName ? name : '';
}

async function downloadInto(
  services: TransferServices,
  files: WantedFile[],
  directory: string,
  options: TransferOptions,
  gaps: readonly Failure[] = [],
): Promise<Transfer> {
  const policy: OverwritePolicy = {
    isCurrent: (file, here) => isSameTime(here, file.modified),
    mayReplace: () => true,
  };
  const {
    obstacles,
    failures,
    kept: _,
    ...transfer
  } = await receive(services, files, toBytes(directory), policy, options);
  const conflict =
    obstacles.length > 0 ? `In ${directory}, a link, file or folder is in the way: ${someNames(obstacles)}.` : '';
  if (gaps.length + failures.length > 0) {
    const rest = transfer.files.length + transfer.unchanged > 0 ? 'Everything else was copied.' : '';
    throw failuresError([...gaps, ...failures], `${conflict} ${rest}`.trim());
  }
  if (!conflict) return transfer;
  throw new SortieError('conflict', conflict, {
    hint: 'Everything else was copied. Move it, and run the same command again.',
  });
}

async function downloadStream(
  services: TransferServices,
  file: WantedFile,
  target: Writable,
  options: TransferOptions,
): Promise<Transfer> {
  let size = 0;
  const reading = new Fetcher(services, options).read(file, 0, (parts) => {
    const bytes = Buffer.concat(parts);
    size += bytes.length;
    const written = new Promise<void>((done, fail) => target.write(bytes, (error) => (error ? fail(error) : done())));
    return unlessAborted(written, options.signal);
  });
  await reading.catch((error) => {
    throw hasCode(error, 'cluster_error') ? failuresError([failureOf(file.source, error)], '') : error;
  });
  if (size === file.size) return { directory: '', files: [{ path: toText(file.path), size }], unchanged: 0 };
  throw new SortieError('conflict', `${toText(file.source)} was cut short or removed while it was being read.`, {
    hint: 'Copy it again when nothing is writing it.',
  });
}

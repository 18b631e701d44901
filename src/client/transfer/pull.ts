import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, posix, resolve } from 'node:path';
import { SortieError } from '../../errors.js';
import { cacheFolder } from '../../xdg.js';
import type { CallOptions, PullOptions, Transfer } from '../api.js';
import type { Site } from '../site.js';
import type { Wanted } from './listing.js';
import { explainLocal, localStamp, look, shortHash } from './local.js';
import { someNames, toBytes, toText } from './names.js';
import { type Policy, receive } from './receive.js';
import { runFiles } from './run-files.js';

const IGNORE_ALL = '# Made by sortie pull: keeps these results out of git and out of the next upload.\n*\n';

export async function listFiles(
  site: Site,
  id: string,
  options: CallOptions & { paths?: readonly string[] },
): Promise<{ path: string; size: number }[]> {
  const files = (await runFiles(site, id, options)).filter(staysInside);
  return files.map(({ path, size }) => ({ path: toText(path), size }));
}

export async function pullFiles(site: Site, id: string, options: PullOptions): Promise<Transfer> {
  const files = await runFiles(site, id, options);
  const outward = files.filter((file) => !staysInside(file)).map(({ path }) => path);
  if (outward.length > 0) site.note(`Left out links that lead out of the run's folder: ${someNames(outward)}.`);
  return pullInto(site, id, files.filter(staysInside), resolve(options.to ?? id), options).catch(explainLocal);
}

async function pullInto(
  site: Site,
  id: string,
  files: Wanted[],
  directory: string,
  options: PullOptions,
): Promise<Transfer> {
  if (files.length === 0) return { directory, files: [], unchanged: 0 };
  const ignoreFile = join(directory, '.gitignore');
  if (existsSync(directory) && !statSync(directory).isDirectory())
    throw new SortieError('usage', `${directory} is not a folder.`, { hint: 'Name another with --to.' });
  if (mkdirSync(directory, { recursive: true })) writeFileSync(ignoreFile, IGNORE_ALL);
  const isOurs = look(toBytes(ignoreFile))?.isFile() && readFileSync(ignoreFile, 'utf8') === IGNORE_ALL;
  const wanted = files.filter(({ path }) => !isOurs || path !== '.gitignore');
  if (wanted.length < files.length) site.note("Left out the run's .gitignore: the folder's own keeps it out of git.");

  const record = join(cacheFolder(), 'pulled', `${shortHash(`${id} ${realpathSync(directory)}`)}.json`);
  const pulled = readRecord(record);
  const policy: Policy = {
    isCurrent: ({ path, stamp }, here) => pulled.get(path)?.join() === [stamp, localStamp(here)].join(),
    mayReplace: ({ path }, here) => options.force === true || pulled.get(path)?.[1] === localStamp(here),
    onAlike: ({ path, stamp }, here) => pulled.set(path, [stamp, localStamp(here)]),
  };
  const { kept, obstacles, ...transfer } = await receive(site, wanted, toBytes(directory), policy, options).finally(
    () => writeRecord(record, pulled),
  );
  const rest = transfer.files.length > 0 ? ' The other files were pulled.' : '';
  if (obstacles.length > 0) {
    const message = `In ${directory}, a link, file or folder is in the way: ${someNames(obstacles)}.${rest}`;
    throw new SortieError('conflict', message, { hint: 'Move it, or pull elsewhere with --to.' });
  }
  if (kept.length > 0) {
    const message = `Kept local files that differ from the run's, in ${directory}: ${someNames(kept)}.${rest}`;
    throw new SortieError('conflict', message, { hint: 'Overwrite them with --force, or pull elsewhere with --to.' });
  }
  return transfer;
}

/** A `..` after a name is refused too: that name may itself be a link. */
const staysInside = ({ type, path, link }: Wanted): boolean =>
  type !== 'l' ||
  !(/^\/|(^|\/)(?!\.\.\/)[^/]+\/+\.\.(\/|$)/.test(link) || /^\.\.(\/|$)/.test(posix.join(posix.dirname(path), link)));

/** By path: the stamps there and here when the two were last alike. Without it, files are compared by content. */
type Pulled = Map<string, [string, string]>;

function readRecord(path: string): Pulled {
  try {
    return new Map(JSON.parse(readFileSync(path, 'utf8')));
  } catch {
    return new Map();
  }
}

function writeRecord(path: string, pulled: Pulled): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.${process.pid}`, JSON.stringify([...pulled]));
    renameSync(`${path}.${process.pid}`, path);
  } catch {
    // It is only a cache.
  }
}

import { type BigIntStats, existsSync, mkdirSync, readFileSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { join, posix, resolve } from 'node:path';
import { writeAtomically } from '../core/atomic-write.js';
import { SortieError } from '../core/errors.js';
import { cacheFolder } from '../core/xdg.js';
import type { CallOptions } from '../state/options.js';
import type { Agent } from '../transport/agent.js';
import { someNames, toBytes, toText } from './byte-paths.js';
import { type Failure, failuresError } from './failures.js';
import { IncompleteListing } from './incomplete-listing.js';
import type { WantedFile } from './listing.js';
import { explainLocalError, localStamp, lstatIfAny, shortHash } from './local.js';
import { type OverwritePolicy, receive } from './receive.js';
import type { RunToPull } from './run-files.js';
import { runFiles } from './run-files.js';
import type { TransferServices } from './services.js';
import type { PullOptions, Transfer } from './types.js';

const IGNORE_ALL = '# Made by sortie pull: keeps these results out of git and out of the next upload.\n*\n';

export async function listFiles(
  agent: Agent,
  run: RunToPull,
  options: CallOptions & { paths?: readonly string[] },
): Promise<{ path: string; size: number }[]> {
  const { files, gaps } = await runFiles(agent, run, options);
  const listed = files.filter(staysInside).map(({ path, size }) => ({ path: toText(path), size }));
  if (gaps.length > 0) throw new IncompleteListing(listed, failuresError(gaps, '', 'listed'));
  return listed;
}

export async function pullFiles(services: TransferServices, run: RunToPull, options: PullOptions): Promise<Transfer> {
  const { id } = run;
  const { files, gaps } = await runFiles(services.agent, run, options);
  const outward = files.filter((file) => !staysInside(file)).map(({ path }) => path);
  if (outward.length > 0) services.note(`Left out links that lead out of the run's folder: ${someNames(outward)}.`);
  const listing = { files: files.filter(staysInside), gaps };
  return pullInto(services, id, listing, resolve(options.to ?? id), options).catch(explainLocalError);
}

async function pullInto(
  services: TransferServices,
  id: string,
  { files, gaps }: { files: WantedFile[]; gaps: Failure[] },
  directory: string,
  options: PullOptions,
): Promise<Transfer> {
  if (files.length === 0 && gaps.length > 0) throw failuresError(gaps, '');
  if (files.length === 0) return { directory, files: [], unchanged: 0 };
  const ignoreFile = join(directory, '.gitignore');
  if (existsSync(directory) && !statSync(directory).isDirectory()) {
    throw new SortieError('usage', `${directory} is not a folder.`, { hint: 'Name another with --to.' });
  }
  const isNewFolder = mkdirSync(directory, { recursive: true }) !== undefined;
  if (isNewFolder) writeFileSync(ignoreFile, IGNORE_ALL);
  const isOurs = lstatIfAny(toBytes(ignoreFile))?.isFile() && readFileSync(ignoreFile, 'utf8') === IGNORE_ALL;
  const wanted = files.filter(({ path }) => !isOurs || path !== '.gitignore');
  if (wanted.length < files.length)
    services.note("Left out the run's .gitignore: the folder's own keeps it out of git.");

  const record = join(cacheFolder(), 'pulled', `${shortHash(`${id} ${realpathSync(directory)}`)}.json`);
  const pulled = readRecord(record);
  const wasPulled = (path: string, here: BigIntStats) => {
    const [, hereThen, origin] = pulled.get(path) ?? [];
    return hereThen === localStamp(here) && origin !== 'found';
  };
  const policy: OverwritePolicy = {
    isCurrent: ({ path, stamp }, here) => pulled.get(path)?.slice(0, 2).join() === [stamp, localStamp(here)].join(),
    mayReplace: ({ path }, here) => options.force === true || wasPulled(path, here),
    onAlike({ path, stamp, isFresh }, here, wasWritten) {
      // A file of the user's does not become pull's to replace by being equal to the run's for a while.
      const origin = wasWritten || isOurs || wasPulled(path, here) ? 'pulled' : 'found';
      pulled.set(path, [isFresh ? '' : stamp, localStamp(here), origin]);
    },
  };
  const receiving = receive(services, wanted, toBytes(directory), policy, options);
  const { kept, obstacles, failures, ...transfer } = await receiving.finally(() => writeRecord(record, pulled));

  const conflicts = [
    ...(obstacles.length > 0
      ? [`In ${directory}, a link, file or folder is in the way: ${someNames(obstacles)}.`]
      : []),
    ...(kept.length > 0 ? [`Kept local files that differ from the run's, in ${directory}: ${someNames(kept)}.`] : []),
  ];
  if (gaps.length + failures.length > 0) {
    const rest = transfer.files.length + transfer.unchanged > 0 ? [`The other files are in ${directory}.`] : [];
    throw failuresError([...gaps, ...failures], [...conflicts, ...rest].join(' '));
  }
  if (conflicts.length === 0) return transfer;
  const rest = transfer.files.length > 0 ? ['The other files were pulled.'] : [];
  const remedy = obstacles.length > 0 ? 'Move it' : 'Overwrite them with --force';
  throw new SortieError('conflict', [...conflicts, ...rest].join(' '), {
    hint: `${remedy}, or pull elsewhere with --to.`,
  });
}

function staysInside({ type, path, link }: WantedFile): boolean {
  if (type !== 'l') return true;
  // The name before such a `..` may itself be a link.
  const goesUpAfterName = /(^|\/)(?!\.\.\/)[^/]+\/+\.\.(\/|$)/.test(link);
  const leavesFolder = /^\.\.(\/|$)/.test(posix.join(posix.dirname(path), link));
  return !link.startsWith('/') && !goesUpAfterName && !leavesFolder;
}

/**
 * By path: the stamps there and here when the two were last alike, and how the local file came to be.
 * Without it, files are compared by content.
 */
type Pulled = Map<string, [there: string, here: string, origin?: 'pulled' | 'found']>;

function readRecord(path: string): Pulled {
  try {
    return new Map(JSON.parse(readFileSync(path, 'utf8')));
  } catch {
    return new Map();
  }
}

function writeRecord(path: string, pulled: Pulled): void {
  try {
    writeAtomically(path, JSON.stringify([...pulled]));
  } catch {
    // It is only a cache.
  }
}

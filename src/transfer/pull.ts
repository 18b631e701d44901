import { existsSync, mkdirSync, readFileSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { join, posix, resolve } from 'node:path';
import { writeAtomically } from '../core/atomic-write.js';
import { SortieError } from '../core/errors.js';
import { cacheFolder } from '../core/xdg.js';
import type { CallOptions } from '../state/options.js';
import type { Agent } from '../transport/agent.js';
import { someNames, toBytes, toText } from './byte-paths.js';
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
  const files = (await runFiles(agent, run, options)).filter(staysInside);
  return files.map(({ path, size }) => ({ path: toText(path), size }));
}

export async function pullFiles(services: TransferServices, run: RunToPull, options: PullOptions): Promise<Transfer> {
  const { id } = run;
  const files = await runFiles(services.agent, run, options);
  const outward = files.filter((file) => !staysInside(file)).map(({ path }) => path);
  if (outward.length > 0) services.note(`Left out links that lead out of the run's folder: ${someNames(outward)}.`);
  return pullInto(services, id, files.filter(staysInside), resolve(options.to ?? id), options).catch(explainLocalError);
}

async function pullInto(
  services: TransferServices,
  id: string,
  files: WantedFile[],
  directory: string,
  options: PullOptions,
): Promise<Transfer> {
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
  const policy: OverwritePolicy = {
    isCurrent: ({ path, stamp }, here) => pulled.get(path)?.join() === [stamp, localStamp(here)].join(),
    mayReplace: ({ path }, here) => options.force === true || pulled.get(path)?.[1] === localStamp(here),
    onAlike: ({ path, stamp }, here) => pulled.set(path, [stamp, localStamp(here)]),
  };
  const { kept, obstacles, ...transfer } = await receive(services, wanted, toBytes(directory), policy, options).finally(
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

function staysInside({ type, path, link }: WantedFile): boolean {
  if (type !== 'l') return true;
  // The name before such a `..` may itself be a link.
  const goesUpAfterName = /(^|\/)(?!\.\.\/)[^/]+\/+\.\.(\/|$)/.test(link);
  const leavesFolder = /^\.\.(\/|$)/.test(posix.join(posix.dirname(path), link));
  return !link.startsWith('/') && !goesUpAfterName && !leavesFolder;
}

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
    writeAtomically(path, JSON.stringify([...pulled]));
  } catch {
    // It is only a cache.
  }
}

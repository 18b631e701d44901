// The local folder of a pull, with the record of which files in it are pull's own.
import { type BigIntStats, existsSync, mkdirSync, readFileSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { SortieError } from '../core/errors.js';
import { cacheFolder } from '../core/xdg.js';
import { someNames, toBytes } from './byte-paths.js';
import { type Failure, failuresError } from './failures.js';
import { localStamp, lstatIfAny, shortHash } from './local.js';
import { writeParamsFiles } from './params-files.js';
import { PullRecord } from './pull-record.js';
import { type OverwritePolicy, type Received, receive } from './receive.js';
import type { RunFile } from './run-file.js';
import type { TransferServices } from './services.js';
import type { PullOptions, Transfer } from './types.js';

const IGNORE_ALL = '# Made by sortie pull: keeps these results out of git and out of the next upload.\n*\n';

/** Fetching a smaller file again is quicker than proving that it has only grown. */
const WORTH_EXTENDING_BYTES = 64 * 1024;

export const directoryFor = (id: string, { to }: PullOptions): string => resolve(to ?? id);

export function refuseOtherThanFolder(directory: string): void {
  if (!existsSync(directory) || statSync(directory).isDirectory()) return;
  throw new SortieError('usage', `${directory} is not a folder.`, { hint: 'Name another with --to.' });
}

export function makePulledFolder(directory: string): void {
  refuseOtherThanFolder(directory);
  const isNewFolder = mkdirSync(directory, { recursive: true }) !== undefined;
  if (isNewFolder) writeFileSync(join(directory, '.gitignore'), IGNORE_ALL);
}

export class PulledFolder {
  readonly directory: string;
  readonly #services: TransferServices;
  readonly #options: PullOptions;
  /** Whether pull made the folder. */
  readonly #isOurs: boolean;
  readonly #pulled: PullRecord;

  /** Makes the folder if it is missing. */
  constructor(services: TransferServices, id: string, options: PullOptions) {
    const directory = directoryFor(id, options);
    const ignoreFile = join(directory, '.gitignore');
    makePulledFolder(directory);
    this.directory = directory;
    this.#services = services;
    this.#options = options;
    this.#isOurs =
      lstatIfAny(toBytes(ignoreFile))?.isFile() === true && readFileSync(ignoreFile, 'utf8') === IGNORE_ALL;
    const name = shortHash(`${id} ${realpathSync(directory)}`);
    this.#pulled = new PullRecord(join(cacheFolder(), 'pulled', `${name}.json`));
  }

  /** The next update compares this file's content, even if its stamp is the same. */
  doubt(path: string): void {
    const known = this.#pulled.get(path);
    if (known) this.#pulled.set(path, ['', known[1], known[2]]);
  }

  /** Brings all that it can. `problem` names the rest. */
  async update(
    files: readonly RunFile[],
    gaps: readonly Failure[],
  ): Promise<{ transfer: Transfer; problem?: SortieError }> {
    const wanted = files.filter(({ path }) => !this.#isOurs || path !== '.gitignore');
    if (wanted.length < files.length) {
      this.#services.note("Left out the run's .gitignore: the folder's own keeps it out of git.");
    }
    const root = toBytes(this.directory);
    // They come first, so that a pull that is interrupted leaves no task's files unexplained.
    const unwritten = writeParamsFiles(root, wanted);
    const received = await receive(this.#services, wanted, root, this.#policy(), this.#options).finally(() =>
      this.#pulled.save(),
    );
    const transfer = { directory: received.directory, files: received.files, unchanged: received.unchanged };
    return { transfer, problem: problemOf(received, [...gaps, ...unwritten, ...received.failures]) };
  }

  #policy(): OverwritePolicy {
    const pulled = this.#pulled;
    const { force, watch } = this.#options;
    const wasPulled = (path: string, here: BigIntStats) => {
      const [, hereThen, origin] = pulled.get(path) ?? [];
      return hereThen === localStamp(here) && origin !== 'found';
    };
    const mayReplace: OverwritePolicy['mayReplace'] = ({ path }, here) => force === true || wasPulled(path, here);
    return {
      isCurrent: ({ path, stamp }, here) => pulled.get(path)?.slice(0, 2).join() === [stamp, localStamp(here)].join(),
      mayReplace,
      // A watch that was killed has not recorded its last appends. Extending such a file loses none of its bytes.
      mayExtend: (file, here) =>
        watch ? this.#isOurs || mayReplace(file, here) : here.size >= WORTH_EXTENDING_BYTES && mayReplace(file, here),
      onAlike: ({ path, stamp, isFresh }, here, wasWritten) => {
        // A file of the user's does not become pull's to replace by being equal to the run's for a while.
        const origin = wasWritten || this.#isOurs || wasPulled(path, here) ? 'pulled' : 'found';
        pulled.set(path, [isFresh ? '' : stamp, localStamp(here), origin]);
      },
    };
  }
}

function problemOf(received: Received, failures: readonly Failure[]): SortieError | undefined {
  const { directory, files, unchanged, kept, obstacles } = received;
  const conflicts = [
    ...(obstacles.length > 0
      ? [`In ${directory}, a link, file or folder is in the way: ${someNames(obstacles)}.`]
      : []),
    ...(kept.length > 0 ? [`Kept local files that differ from the run's, in ${directory}: ${someNames(kept)}.`] : []),
  ];
  if (failures.length > 0) {
    const rest = files.length + unchanged > 0 ? [`The other files are in ${directory}.`] : [];
    return failuresError(failures, [...conflicts, ...rest].join(' '));
  }
  if (conflicts.length === 0) return undefined;
  const rest = files.length > 0 ? ['The other files were pulled.'] : [];
  const remedy = obstacles.length > 0 ? 'Move it' : 'Overwrite them with --force';
  return new SortieError('conflict', [...conflicts, ...rest].join(' '), {
    hint: `${remedy}, or pull elsewhere with --to.`,
  });
}

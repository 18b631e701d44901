// `pull --watch`: pulling what has changed, in rounds, until the run has ended. It asks Slurm nothing of its own.
import { sleep } from '../core/abort.js';
import { hasCode } from '../core/errors.js';
import { BATCH_BYTES } from './batches.js';
import { someNames, toText } from './byte-paths.js';
import type { Failure } from './failures.js';
import { RepeatedListings } from './listing-changes.js';
import { explainLocalError } from './local.js';
import { hashingMs, paceOf, restAfter } from './pace.js';
import { exclusionOf } from './patterns.js';
import { filesToPull } from './pull.js';
import { PulledFolder } from './pulled-folder.js';
import type { RunFile } from './run-file.js';
import type { FileChoice, RunToPull } from './run-files.js';
import type { TransferServices } from './services.js';
import type { PullOptions, Transfer } from './types.js';

const SHORTEST_PAUSE_MS = 2000;
/** Each round that finds nothing makes the pause a quarter longer, up to this. */
const QUIET_PAUSE_MS = 10_000;
/** About what the login node spends on the processes of a round, and on those for each file that has changed. */
const ROUND_MS = 15;
const CHANGED_FILE_MS = 3;
/** The quickest of this many listings counts, so that one hiccup of the file system does not cause a long pause. */
const TIMED_LISTINGS = 2;

export interface RunToWatch extends RunToPull {
  untilEnded(signal: AbortSignal): Promise<unknown>;
  /** As far as this client has heard. */
  seemsEnded: boolean;
  /** While nothing of the run is running: a text that changes if something has run. It asks the cluster nothing. */
  idleMark(): string | undefined;
}

type WatchOptions = PullOptions & FileChoice;

/** Resolves to all that the rounds have copied. */
export async function watchFiles(
  services: TransferServices,
  run: RunToWatch,
  options: WatchOptions,
): Promise<Transfer> {
  // A bad pattern is refused before the folder is made.
  exclusionOf(options.exclude);
  const listings = new RepeatedListings(services.agent);
  const leaving = new AbortController();
  try {
    const watch = new Watch(services, run, listings, options);
    const signal = AbortSignal.any([leaving.signal, ...(options.signal ? [options.signal] : [])]);
    const ending = run.untilEnded(signal).finally(() => leaving.abort());
    ending.catch(() => {});
    const wait = (milliseconds: number) => sleep(milliseconds, signal).catch(() => {});
    // Unless it has been retried since, such a run needs only the last round.
    if (run.seemsEnded) await wait(QUIET_PAUSE_MS);
    while (!signal.aborted) await wait(await watch.liveRound());
    await ending;
    return await watch.lastRound();
  } catch (error) {
    return explainLocalError(error);
  } finally {
    leaving.abort();
    listings.forget();
  }
}

/** What tells one content of a file from the next. A file that stops being fresh is compared once more. */
const versionOf = ({ size, changedAt, isFresh }: RunFile) => [size, changedAt, isFresh].join();

class Watch {
  readonly #services: TransferServices;
  readonly #run: RunToWatch;
  readonly #listings: RepeatedListings;
  readonly #options: WatchOptions;
  readonly #folder: PulledFolder;
  /** By path: the version that a round has dealt with. */
  readonly #seen = new Map<string, string>();
  /** By path: when a large file may be hashed again. Large files rest apart, so that they do not hold up small ones. */
  readonly #restingUntil = new Map<string, number>();
  /** By path: the size of each file that was copied. */
  readonly #copied = new Map<string, number>();
  #listingTimes: number[] = Array(TIMED_LISTINGS).fill(0);
  #pauseMs = SHORTEST_PAUSE_MS;
  #idleMark: string | undefined;

  constructor({ agent, note }: TransferServices, run: RunToWatch, listings: RepeatedListings, options: WatchOptions) {
    const noted = new Set<string>();
    const noteOnce = (text: string) => {
      if (!noted.has(text)) note(text);
      noted.add(text);
    };
    this.#services = { agent, note: noteOnce };
    this.#run = run;
    this.#listings = listings;
    this.#options = { ...options, list: (id) => listings.list(id, options.signal) };
    this.#folder = new PulledFolder(this.#services, run.id, options);
  }

  /** Resolves to the pause before the next. What goes wrong with single files is noted, and left to the last round. */
  async liveRound(): Promise<number> {
    const idleMark = this.#run.idleMark();
    if (idleMark !== undefined && idleMark === this.#idleMark) return SHORTEST_PAUSE_MS;
    const pace = paceOf(this.#services.agent);
    try {
      const { workMs, isCurrent } = await pace.inTurn(() => this.#pullChanges());
      this.#idleMark = isCurrent ? idleMark : undefined;
      return Math.max(this.#pauseMs, pace.bookRest(workMs));
    } catch (error) {
      if (!hasCode(error, 'connection_failed', 'cluster_error', 'not_found')) throw error;
      this.#services.note(`${error.message} The watch goes on.`);
      return QUIET_PAUSE_MS;
    }
  }

  /** A whole pull, which waits out a lost connection. */
  async lastRound(): Promise<Transfer> {
    for (;;) {
      try {
        return await paceOf(this.#services.agent).inTurn(() => this.#pullAll());
      } catch (error) {
        if (!hasCode(error, 'connection_failed')) throw error;
        this.#services.note(`${error.message} The watch goes on.`);
        await sleep(QUIET_PAUSE_MS, this.#options.signal);
      }
    }
  }

  async #pullChanges(): Promise<{ workMs: number; isCurrent: boolean }> {
    const choice = { ...this.#options, onlyResults: true, onMissing() {} };
    const { files, gaps } = await filesToPull(this.#services, this.#run, choice);
    for (const [path, until] of this.#restingUntil) if (until <= performance.now()) this.#restingUntil.delete(path);
    const changed = files.filter((file) => this.#seen.get(file.path) !== versionOf(file));
    const due = changed.filter(({ path }) => !this.#restingUntil.has(path));
    const hashed = due.filter(({ path }) => this.#seen.has(path));
    const problem = due.length + gaps.length > 0 ? (await this.#update(due, gaps)).problem : undefined;
    if (problem) this.#services.note(`${problem.message} The watch goes on.`);
    for (const file of due) this.#seen.set(file.path, versionOf(file));
    this.#pauseMs = due.length > 0 ? SHORTEST_PAUSE_MS : Math.min(this.#pauseMs * 1.25, QUIET_PAUSE_MS);
    return { workMs: this.#accountFor(hashed), isCurrent: due.length === changed.length };
  }

  /** Lets the large ones of these files rest. Returns the time that the login node has spent on the rest of the round. */
  #accountFor(hashed: readonly RunFile[]): number {
    const large = hashed.filter(({ size }) => size > BATCH_BYTES);
    const sharers = this.#restingUntil.size + large.length;
    for (const { path, size } of large) {
      this.#restingUntil.set(path, performance.now() + restAfter(hashingMs(size) * sharers));
    }
    const smallBytes = hashed.reduce((sum, { size }) => sum + (size > BATCH_BYTES ? 0 : size), 0);
    this.#listingTimes = [...this.#listingTimes.slice(1), this.#listings.takeBusyMs()];
    return ROUND_MS + Math.min(...this.#listingTimes) + hashed.length * CHANGED_FILE_MS + hashingMs(smallBytes);
  }

  async #pullAll(): Promise<Transfer> {
    const { files, gaps } = await filesToPull(this.#services, this.#run, this.#options);
    const { transfer, problem } = await this.#update(files, gaps);
    for (const { path } of files) this.#seen.delete(path);
    const { directory } = this.#folder;
    const gone = [...this.#seen.keys()].filter((path) => this.#copied.has(toText(path)));
    if (gone.length > 0 && gaps.length === 0) {
      this.#services.note(
        `The run has deleted or renamed these files, and ${directory} keeps them: ${someNames(gone)}.`,
      );
    }
    if (problem) throw problem;
    const copied = files.flatMap(({ path }) => {
      const size = this.#copied.get(toText(path));
      return size === undefined ? [] : { path: toText(path), size };
    });
    return { directory, files: copied, unchanged: transfer.files.length + transfer.unchanged - copied.length };
  }

  async #update(files: readonly RunFile[], gaps: readonly Failure[]): ReturnType<PulledFolder['update']> {
    for (const file of files) {
      const version = this.#seen.get(file.path);
      if (version !== undefined && version !== versionOf(file)) this.#folder.doubt(file.path);
    }
    const outcome = await this.#folder.update(files, gaps);
    for (const { path, size } of outcome.transfer.files) this.#copied.set(path, size);
    return outcome;
  }
}

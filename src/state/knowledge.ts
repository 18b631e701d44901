import { FORMAT } from '../plan/records.js';
import { parseAttemptFile, runFileNames, suffixAfter } from '../protocol/store.js';
import { baseId, type JobRow, type RowIndex } from '../slurm/job-rows.js';
import { endingOfRow } from './endings.js';
import type { Queue, Report, RunEvidence } from './evidence.js';
import { type RunLookup, type RunView, type SlurmAnswer, viewRun } from './run-state.js';

/** Two answers that were on their way together can arrive in either order. */
const REORDERING_MS = 2000;

/** Whether only a detailed report has this file. */
const isDetail = (path: string): boolean =>
  path === runFileNames.params ||
  suffixAfter('job.', path) !== undefined ||
  suffixAfter('usage.', parseAttemptFile(path)?.name ?? '') !== undefined;

/** Slurm's answer to a question about one job id. */
export interface Lookup {
  rows: RowIndex;
  /** Whatever is not among the rows is unknown to both the controller and accounting. */
  complete: boolean;
  /** The serial of the listing that was current when Slurm was asked. */
  serial: number;
}

/** All that this client has heard about one cluster's runs, and the states that follow from it. */
export class Knowledge implements RunLookup {
  queue: Queue | undefined;
  /** By `RUN/PATH`. */
  readonly logSizes = new Map<string, number>();
  readonly #runs = new Map<string, RunEvidence & { heardAt: number }>();
  readonly #lookups = new Map<string, Lookup>();
  readonly #lastRows = new Map<string, JobRow[]>();
  #views = new Map<string, RunView | undefined>();
  #queueHeardAt = 0;

  learn({ queue, runs, logSizes }: Report): void {
    if (queue) this.#learnQueue(queue);
    for (const run of runs.values()) this.#learnRun(run);
    for (const [path, size] of logSizes) this.logSizes.set(path, size);
    if (queue || runs.size > 0) this.#views = new Map();
  }

  #learnQueue(queue: Queue): void {
    const isOvertaken = queue.serial < (this.queue?.serial ?? 0) && Date.now() - this.#queueHeardAt <= REORDERING_MS;
    if (isOvertaken) return;
    // Serials go back when listings can be stored again after a full disk. No lookup is newer than this listing.
    for (const lookup of this.#lookups.values()) {
      if (lookup.serial > queue.serial) lookup.serial = -1;
    }
    this.queue = queue;
    this.#queueHeardAt = Date.now();
  }

  #learnRun(run: RunEvidence): void {
    const old = this.#runs.get(run.id);
    // A summary says less than the finished sweep's tasks, which are known already.
    if (run.summarised && old && !old.live && old.submissions.size === run.submissions.size) return;
    if (old && run.header) {
      // A briefer report must not take away what the caller of a detailed one is about to use.
      for (const [path, lines] of old.files) {
        if (isDetail(path) && !run.files.has(path)) run.files.set(path, lines);
      }
      const isOvertaken = run.lineCount < old.lineCount && Date.now() - old.heardAt < REORDERING_MS;
      if (isOvertaken) {
        for (const [path, lines] of run.files) {
          if (!old.files.has(path)) old.files.set(path, lines);
        }
        return;
      }
    }
    this.#runs.set(run.id, { ...run, heardAt: Date.now() });
  }

  learnLookup(id: string, lookup: Lookup): void {
    this.#lookups.set(id, lookup);
    this.#views = new Map();
  }

  evidenceOf(id: string): RunEvidence | undefined {
    const run = this.#runs.get(id);
    return run && (run.files.size > 0 || run.submissions.size > 0) ? run : undefined;
  }

  /** The cluster's time, counted on from when it last reported this run. */
  clockOf(id: string): number {
    const run = this.#runs.get(id);
    return run ? run.now + Math.floor((Date.now() - run.heardAt) / 1000) : 0;
  }

  stateOf(id: string): RunView | undefined {
    if (!this.#views.has(id)) {
      const run = this.#runs.get(id);
      // Runs refer to each other, and this ends a circle.
      this.#views.set(id, undefined);
      if (run?.header && run.header.format <= FORMAT) this.#views.set(id, viewRun(run, this));
    }
    return this.#views.get(id);
  }

  /** What Slurm last said of a job: the newer of the listing and a lookup. */
  slurmAnswerFor(slurmId: string, queuedAtSerial: number): SlurmAnswer {
    const { queue } = this;
    const listed = queue?.rows.get(slurmId);
    const lookup = this.#lookupOf(slurmId);
    const found = lookup?.rows.get(slurmId);
    const isAbsent = !listed && queue !== undefined && queue.goodSerial > queuedAtSerial;
    const isCurrent = lookup !== undefined && lookup.serial >= (queue?.goodSerial ?? 0);
    const failed = queue?.failed === true;
    if (listed && !(found && isCurrent)) return { row: listed, stale: failed };
    // A job that the controller knows, and the listing lacks, shows that the listing is wrong.
    if (found && (isCurrent || endingOfRow(found))) return { row: found, stale: failed || isAbsent };
    if (lookup?.complete && !found) return { forgotten: true };
    return { row: found, missing: isAbsent && !isCurrent, stale: failed || (isAbsent && isCurrent) };
  }

  /** The newer of the lookups of this job and of its whole array. */
  #lookupOf(slurmId: string): Lookup | undefined {
    const exact = this.#lookups.get(slurmId);
    const family = this.#lookups.get(baseId(slurmId));
    return exact && exact.serial >= (family?.serial ?? 0) ? exact : (family ?? exact);
  }

  /** The rows of an external job. Ended tasks of an array stay known after Slurm has dropped them. */
  externalJobRows(id: string): { rows: JobRow[]; stale: boolean; forgotten: boolean; missing: boolean } {
    const pick = (index: RowIndex | undefined) =>
      id === baseId(id) ? (index?.family(id) ?? []) : [index?.get(id) ?? []].flat();
    const lookup = this.#lookups.get(id);
    const isCurrent = lookup !== undefined && lookup.serial >= (this.queue?.goodSerial ?? 0);
    const listed = pick(this.queue?.rows);
    const found = pick(lookup?.rows);
    const last = this.#lastRows.get(id) ?? [];
    const fresh = found.length > 0 && (isCurrent || found.every(endingOfRow)) ? found : listed;
    const ended = last.filter((row) => endingOfRow(row) && !fresh.some((each) => each.id === row.id));
    const rows = fresh.length > 0 ? [...fresh, ...ended] : last;
    this.#lastRows.set(id, rows);
    const isGone = fresh.length === 0;
    const forgotten = isGone && lookup?.complete === true;
    return {
      rows,
      forgotten,
      missing: isGone && !isCurrent,
      stale: this.queue?.failed === true || (isGone && !forgotten),
    };
  }
}

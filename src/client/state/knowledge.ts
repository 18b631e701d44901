import { FORMAT } from '../../plan/records.js';
import { baseId, type JobRow, type RowIndex } from '../../slurm/job-rows.js';
import { endingOfRow } from './endings.js';
import type { Queue, Report, RunEvidence } from './evidence.js';
import { type RunView, type Sighting, viewRun, type World } from './run-state.js';

/** Two answers that were on their way together can arrive in either order. */
const REORDERING_MS = 2000;
const DETAIL = /^params$|^job\.\d+\.json$|\/usage\./;

/** Slurm's answer to a question about one job id. */
export interface Lookup {
  rows: RowIndex;
  /** Whatever is not among the rows is unknown to both the controller and accounting. */
  complete: boolean;
  /** The listing that was current when it was asked. */
  serial: number;
}

/** All that this client has heard about one cluster's runs, and the states that follow from it. */
export class Knowledge implements World {
  queue: Queue | undefined;
  /** By `RUN/PATH`. */
  readonly logSizes = new Map<string, number>();
  readonly #runs = new Map<string, RunEvidence & { heardAt: number }>();
  readonly #lookups = new Map<string, Lookup>();
  readonly #lastRows = new Map<string, JobRow[]>();
  #views = new Map<string, RunView | undefined>();
  #queueHeardAt = 0;

  learn({ queue, runs, logSizes }: Report): void {
    const now = Date.now();
    if (queue && (queue.serial >= (this.queue?.serial ?? 0) || now - this.#queueHeardAt > REORDERING_MS)) {
      // Serials go back when listings can be stored again after a full disk. No answer is newer than this one.
      for (const lookup of this.#lookups.values()) if (lookup.serial > queue.serial) lookup.serial = -1;
      [this.queue, this.#queueHeardAt] = [queue, now];
    }
    for (const [id, run] of runs) {
      const old = this.#runs.get(id);
      if (run.summarised && old && !old.live && old.rounds.size === run.rounds.size) continue;
      // A briefer answer must not take away what the caller of a detailed one is about to use.
      if (old && run.header) {
        for (const [path, lines] of old.files)
          if (DETAIL.test(path) && !run.files.has(path)) run.files.set(path, lines);
      }
      const isOlder = old && run.header && run.lineCount < old.lineCount && now - old.heardAt < REORDERING_MS;
      if (isOlder) for (const [path, lines] of run.files) old.files.has(path) || old.files.set(path, lines);
      else this.#runs.set(id, { ...run, heardAt: now });
    }
    for (const [path, size] of logSizes) this.logSizes.set(path, size);
    if (queue || runs.size > 0) this.#views = new Map();
  }

  learnLookup(id: string, lookup: Lookup): void {
    this.#lookups.set(id, lookup);
    this.#views = new Map();
  }

  evidenceOf(id: string): RunEvidence | undefined {
    const run = this.#runs.get(id);
    return run && (run.files.size > 0 || run.rounds.size > 0) ? run : undefined;
  }

  /** The cluster's time, counted on from when it last reported this run. */
  clockOf(id: string): number {
    const run = this.#runs.get(id);
    return run ? run.now + Math.floor((Date.now() - run.heardAt) / 1000) : 0;
  }

  stateOf(id: string): RunView | undefined {
    if (!this.#views.has(id)) {
      const run = this.#runs.get(id);
      this.#views.set(id, undefined);
      if (run?.header && run.header.format <= FORMAT) this.#views.set(id, viewRun(run, this));
    }
    return this.#views.get(id);
  }

  /** The newer of the listing and a lookup. */
  sight(slurmId: string, queuedAtSerial: number): Sighting {
    const { queue } = this;
    const listed = queue?.rows.get(slurmId);
    const lookup = this.lookupOf(slurmId);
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

  lookupOf(slurmId: string): Lookup | undefined {
    const [exact, family] = [this.#lookups.get(slurmId), this.#lookups.get(baseId(slurmId))];
    return exact && exact.serial >= (family?.serial ?? 0) ? exact : (family ?? exact);
  }

  /** The rows of a job from elsewhere. Ended tasks of an array stay known after Slurm has dropped them. */
  foreignRows(id: string): { rows: JobRow[]; stale: boolean; forgotten: boolean; missing: boolean } {
    const pick = (index: RowIndex | undefined) =>
      id === baseId(id) ? (index?.family(id) ?? []) : [index?.get(id) ?? []].flat();
    const lookup = this.#lookups.get(id);
    const isCurrent = lookup !== undefined && lookup.serial >= (this.queue?.goodSerial ?? 0);
    const [listed, found, last] = [pick(this.queue?.rows), pick(lookup?.rows), this.#lastRows.get(id) ?? []];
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

// What Slurm has told this client about jobs: its last listing, and its answers about single ids.
// Ids wrap and restart, so a row counts for a run only if it is of a job in that run's folder.
import { runFolder } from '../protocol/store.js';
import { baseId, type JobRow, type RowIndex } from '../slurm/job-rows.js';
import { endingOfRow } from './endings.js';
import type { Queue } from './evidence.js';
import { Listings } from './listings.js';

/** A job of sortie's, or one task of it. */
export interface OwnJob {
  run: string;
  /** `SUBMISSION.CHUNK` */
  chunk: string;
  slurmId: string;
}

/** What Slurm has said about one job. */
export interface SlurmAnswer {
  row?: JobRow;
  /** Neither the controller nor accounting knows the job. With `reused`, another job has its id now. */
  forgotten?: 'reused' | 'unknown';
  /** It should have been in the listing, and was not. */
  missing?: boolean;
  /** Slurm could not be asked, or its listing is not to be trusted. */
  stale?: boolean;
}

/** Slurm's answer to a question about one job id. */
export interface Lookup {
  rows: RowIndex;
  /** Whatever is not among the rows is unknown to both the controller and accounting. */
  complete: boolean;
  /** The controller has another job with this id. */
  isReused: boolean;
  /** The serial of the listing that was current when Slurm was asked. */
  serial: number;
}

/** Only the end of the path counts, since the same store may be reached by several. */
export function isRowOf(run: string, { workDir, command }: JobRow): boolean {
  const folder = `/${runFolder(run)}`;
  return workDir.endsWith(folder) || (command?.includes(`${folder}/batch.sh`) ?? false);
}

const keyOf = ({ run = '', chunk = '', slurmId }: Partial<OwnJob>) => `${run} ${chunk} ${slurmId}`;

export class SlurmAnswers {
  readonly listings = new Listings();
  readonly #lookups = new Map<string, Lookup>();
  readonly #lastRows = new Map<string, JobRow[]>();

  learnQueue(queue: Queue): void {
    if (!this.listings.learn(queue)) return;
    // Serials go back when listings can be stored again after a full disk. No lookup is newer than this listing.
    for (const lookup of this.#lookups.values()) {
      if (lookup.serial > queue.serial) lookup.serial = -1;
    }
  }

  /** A job without a run is an external one. */
  learnLookup(job: Partial<OwnJob>, lookup: Lookup): void {
    this.#lookups.set(keyOf(job), lookup);
  }

  /**
   * The newer of the listing and a lookup. Listings with a serial above `queuedAtSerial` began after the job was queued.
   * With `hadEarlierJob`, an earlier job of the same run had the same id, and older listings would show that one.
   */
  answerFor(job: OwnJob, queuedAtSerial: number, hadEarlierJob: boolean): SlurmAnswer {
    const queue = this.listings.about(job.run);
    const isAfterQueueing = queue !== undefined && queue.goodSerial > queuedAtSerial;
    const withId = isAfterQueueing || !hadEarlierJob ? queue?.rows.get(job.slurmId) : undefined;
    const listed = withId && isRowOf(job.run, withId) ? withId : undefined;
    const lookup = this.#lookupOf(job);
    const found = lookup?.rows.get(job.slurmId);
    const isAbsent = !listed && isAfterQueueing;
    const isCurrent = lookup !== undefined && lookup.serial >= (queue?.goodSerial ?? 0);
    const failed = queue?.failed === true;
    if (listed && !(found && isCurrent)) return { row: listed, stale: failed };
    // A job that the controller knows, and the listing lacks, shows that the listing is wrong.
    if (found && (isCurrent || endingOfRow(found))) return { row: found, stale: failed || isAbsent };
    if (lookup?.complete && !found) return { forgotten: lookup.isReused ? 'reused' : 'unknown' };
    return { row: found, missing: isAbsent && !isCurrent, stale: failed || (isAbsent && isCurrent) };
  }

  /** The newer of the lookups of this job and of its whole array. */
  #lookupOf(job: OwnJob): Lookup | undefined {
    if (this.#lookups.size === 0) return undefined;
    const exact = this.#lookups.get(keyOf(job));
    const family = this.#lookups.get(keyOf({ ...job, slurmId: baseId(job.slurmId) }));
    return exact && exact.serial >= (family?.serial ?? 0) ? exact : (family ?? exact);
  }

  /** The rows of an external job. Ended tasks of an array stay known after Slurm has dropped them. */
  externalJobRows(id: string): { rows: JobRow[]; stale: boolean; forgotten: boolean; missing: boolean } {
    const pick = (index: RowIndex | undefined) =>
      id === baseId(id) ? (index?.family(id) ?? []) : [index?.get(id) ?? []].flat();
    const queue = this.listings.about(baseId(id));
    const lookup = this.#lookups.get(keyOf({ slurmId: id }));
    const isCurrent = lookup !== undefined && lookup.serial >= (queue?.goodSerial ?? 0);
    const listed = pick(queue?.rows);
    const found = pick(lookup?.rows);
    const last = this.#lastRows.get(id) ?? [];
    const hasEndedForGood = found.every(endingOfRow) && !(lastSubmitted(listed) > lastSubmitted(found));
    const fresh = found.length > 0 && (isCurrent || hasEndedForGood) ? found : listed;
    const endedById = new Map([...found, ...last].filter(endingOfRow).map((row) => [row.id, row]));
    const freshIds = new Set(fresh.map((row) => row.id));
    const ended = [...endedById.values()].filter((row) => isSameJob(row, fresh[0]) && !freshIds.has(row.id));
    const rows = fresh.length > 0 ? [...fresh, ...ended] : last;
    this.#lastRows.set(id, rows);
    const isGone = fresh.length === 0;
    const forgotten = isGone && lookup?.complete === true;
    return {
      rows,
      forgotten,
      // The controller forgets each task of an array soon after its end, so a listing may have only some.
      missing: isGone ? !isCurrent : lookup === undefined && isWholeArray(id, fresh),
      stale: queue?.failed === true || (isGone && !forgotten),
    };
  }
}

const lastSubmitted = (rows: readonly JobRow[]) => rows.reduce((last, { submit = 0 }) => Math.max(last, submit), 0);

/** For two rows with the same base id: whether they are of one array, and not of two jobs that had the id in turn. */
export const isWholeArray = (id: string, rows: readonly JobRow[]): boolean =>
  id === baseId(id) && rows.some((row) => row.id.includes('_'));

export const isSameJob = (row: JobRow, other: JobRow | undefined): boolean =>
  row.workDir === other?.workDir && row.name === other.name && row.id.includes('_') === other.id.includes('_');

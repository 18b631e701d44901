import { hasCode } from '../core/errors.js';
import type { RunStatus } from '../state/types.js';
import type { Connection } from './connection.js';
import type { KnownRuns } from './known-runs.js';

const RUNS_AT_ONCE = 20;
const PAUSE_AFTER_FAILURE_MS = 10_000;

/**
 * Adds to the listed runs what only a run's own page says: the cause that its log names, and the log's last lines.
 * That takes a read for each failed run, so it is done once, and only for a page that searches.
 */
export class FailureReader {
  #isReading = false;
  #nextReadAt = 0;

  constructor(
    readonly connection: Connection,
    readonly knownRuns: KnownRuns,
  ) {}

  get isReading(): boolean {
    return this.#isReading;
  }

  /** Returns at once. */
  refresh(): void {
    if (this.#isReading || Date.now() < this.#nextReadAt) return;
    const unread = this.knownRuns.withoutFailureText(this.connection.name).filter(hasFailure).slice(0, RUNS_AT_ONCE);
    if (unread.length === 0) return;
    this.#isReading = true;
    void Promise.allSettled(unread.map((run) => this.#read(run))).then((outcomes) => {
      // The list of runs reports a cluster that is in trouble.
      if (outcomes.some(({ status }) => status === 'rejected')) this.#nextReadAt = Date.now() + PAUSE_AFTER_FAILURE_MS;
      this.#isReading = false;
    });
  }

  async #read(listed: RunStatus): Promise<void> {
    const detailed = await this.connection
      .use(async (cluster) => (await cluster.get(listed.id)).status())
      .catch((error) => {
        if (hasCode(error, 'not_found')) return listed;
        throw error;
      });
    this.knownRuns.addFailureText(listed, withFailureText(listed, detailed));
  }
}

function hasFailure({ kind, state, counts, jobs = {} }: RunStatus): boolean {
  const isFailure = (each: string) => /^(failed|timeout|out_of_memory|node_failed|preempted)$/.test(each);
  if (kind === 'foreign') return false;
  return [state, ...Object.keys(counts ?? {})].some(isFailure) || Object.values(jobs).some(hasFailure);
}

function withFailureText(listed: RunStatus, detailed: RunStatus | undefined): RunStatus {
  // The run may have been retried since it was listed.
  if (detailed?.state !== listed.state || detailed.attempt !== listed.attempt) return listed;
  const jobs = Object.entries(listed.jobs ?? {}).map(([name, job]) => [
    name,
    withFailureText(job, detailed.jobs?.[name]),
  ]);
  const { reason, lastLines } = detailed;
  return { ...listed, reason, lastLines, ...(listed.jobs && { jobs: Object.fromEntries(jobs) }) };
}

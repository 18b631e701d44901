import type { RunStatus } from '../state/types.js';
import type { RunChanges } from './api-types.js';

interface KnownRun {
  cluster: string;
  id: string;
  /** Undefined once the run is gone. */
  run: RunStatus | undefined;
  /** The same, with what its log says of its failure. */
  withFailureText?: RunStatus;
  revision: number;
}

/** The runs of all clusters. Each change gets a revision number, so that a page fetches only what it has not seen. */
export class KnownRuns {
  readonly #runs = new Map<string, KnownRun>();
  #revision = 0;

  /** `undefined` removes the run. Returns whether anything changed. */
  set(cluster: string, id: string, run: RunStatus | undefined): boolean {
    if (JSON.stringify(run) === JSON.stringify(this.get(cluster, id))) return false;
    this.#runs.set(`${cluster}/${id}`, { cluster, id, run, revision: ++this.#revision });
    return true;
  }

  get(cluster: string, id: string): RunStatus | undefined {
    return this.#runs.get(`${cluster}/${id}`)?.run;
  }

  runsOf(cluster: string): RunStatus[] {
    return [...this.#runs.values()].flatMap(({ run }) => (run?.cluster === cluster ? [run] : []));
  }

  withoutFailureText(cluster: string): RunStatus[] {
    return this.runsOf(cluster).filter(({ id }) => !this.#runs.get(`${cluster}/${id}`)?.withFailureText);
  }

  /** It does nothing if the run has changed since it was `listed`. */
  addFailureText(listed: RunStatus, withFailureText: RunStatus): void {
    const known = this.#runs.get(`${listed.cluster}/${listed.id}`);
    if (known?.run === listed) Object.assign(known, { withFailureText, revision: ++this.#revision });
  }

  changesAfter(cursor: string | undefined): Omit<RunChanges, 'clusters'> {
    // A page without a valid cursor gets every run.
    const reset = !/^\d+$/.test(cursor ?? '') || Number(cursor) > this.#revision;
    const changed = [...this.#runs.values()].filter(({ revision }) => reset || revision > Number(cursor));
    return {
      cursor: String(this.#revision),
      reset,
      runs: changed.flatMap(({ run, withFailureText }) => withFailureText ?? run ?? []),
      removed: reset ? [] : changed.flatMap(({ cluster, id, run }) => (run ? [] : [{ cluster, id }])),
    };
  }
}

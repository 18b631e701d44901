import type { RunStatus } from '../client/types.js';
import type { RunChanges } from './protocol.js';

interface Entry {
  cluster: string;
  id: string;
  /** Undefined once the run is gone. */
  run: RunStatus | undefined;
  revision: number;
}

/** The runs of all clusters, numbered by change, so that a page fetches only what it has not seen. */
export class RunBoard {
  readonly #entries = new Map<string, Entry>();
  #revision = 0;

  /** Returns whether that was news. */
  set(cluster: string, id: string, run: RunStatus | undefined): boolean {
    if (JSON.stringify(run) === JSON.stringify(this.get(cluster, id))) return false;
    this.#entries.set(`${cluster}/${id}`, { cluster, id, run, revision: ++this.#revision });
    return true;
  }

  get(cluster: string, id: string): RunStatus | undefined {
    return this.#entries.get(`${cluster}/${id}`)?.run;
  }

  runsOf(cluster: string): RunStatus[] {
    return [...this.#entries.values()].flatMap(({ run }) => (run?.cluster === cluster ? [run] : []));
  }

  changesAfter(cursor: string | undefined): Omit<RunChanges, 'clusters'> {
    const reset = !/^\d+$/.test(cursor ?? '') || Number(cursor) > this.#revision;
    const changed = [...this.#entries.values()].filter(({ revision }) => reset || revision > Number(cursor));
    return {
      cursor: String(this.#revision),
      reset,
      runs: changed.flatMap(({ run }) => run ?? []),
      removed: reset ? [] : changed.flatMap(({ cluster, id, run }) => (run ? [] : [{ cluster, id }])),
    };
  }
}

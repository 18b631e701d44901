// Pulling several runs, each into a folder of its own. They may be on several clusters.
import { join } from 'node:path';
import { sleep, throwIfAborted } from '../core/abort.js';
import { hasCode, SortieError } from '../core/errors.js';
import type { Progress, RunStatus } from '../state/types.js';
import { IncompleteListing } from '../transfer/incomplete-listing.js';
import type { MissingPaths } from '../transfer/missing-paths.js';
import { paceOf } from '../transfer/pace.js';
import { exclusionOf } from '../transfer/patterns.js';
import type { FileChoice } from '../transfer/run-files.js';
import { listRunFiles, type PullSource, pullRun } from './pull.js';
import { RunHandle } from './run.js';
import type { Cluster, PulledRun, PullOptions, Run, Transfer } from './types.js';

/** How often a watch looks for runs that have joined its experiment. */
const LOOK_AGAIN_MS = 60_000;

/** Finds the runs to pull, other than those with these ids. */
export type RunFinder = (known: ReadonlySet<string>) => Promise<readonly Run[]>;

/** A pipeline's files include those of its jobs. */
export function withoutJobsOfPipelines(runs: readonly RunStatus[]): RunStatus[] {
  const ids = new Set(runs.map(({ id }) => id));
  return runs.filter(({ pipeline }) => !pipeline || !ids.has(pipeline));
}

export async function pullFromCluster(
  cluster: Cluster,
  runs: Parameters<Cluster['pull']>[0],
  options: PullOptions,
): Promise<PulledRun[]> {
  const { signal } = options;
  const get = (refs: readonly string[]) => Promise.all(refs.map((ref) => cluster.get(ref, { signal })));
  if (Array.isArray(runs)) return pullRuns(await get(runs), options);
  const experiment = (runs as { experiment?: unknown } | undefined)?.experiment;
  if (typeof experiment !== 'string') {
    throw new SortieError('usage', 'pull needs a list of runs, or an experiment.', {
      hint: "Write pull(['train', 'eval']) or pull({ experiment: 'study' }).",
    });
  }
  const find: RunFinder = async (known) => {
    const listed = withoutJobsOfPipelines(await cluster.list({ experiment, all: true, signal })).reverse();
    return get(listed.map(({ id }) => id).filter((id) => !known.has(id)));
  };
  const first = await find(new Set());
  if (first.length > 0) return pullRuns(first, options, find);
  throw new SortieError('not_found', `No run belongs to the experiment ${JSON.stringify(experiment)}.`, {
    hint: '`sortie ls --all` lists runs with their experiments.',
  });
}

/** A run that cannot be pulled does not stop the others. A watch asks `findMore` now and then, and before it ends. */
export async function pullRuns(runs: readonly Run[], options: PullOptions, findMore?: RunFinder): Promise<PulledRun[]> {
  const { signal, watch } = options;
  const several = new SeveralRuns<PulledRun>(options);
  const progress = new Map<string, Progress>();
  const pullOne = async (source: PullSource, choice: FileChoice) => {
    const { id } = source;
    const onProgress = (own: Progress) => {
      progress.set(id, own);
      const sum = (key: 'bytes' | 'totalBytes') => [...progress.values()].reduce((all, each) => all + each[key], 0);
      options.onProgress?.({ action: own.action, bytes: sum('bytes'), totalBytes: sum('totalBytes') });
    };
    const to = options.to === undefined ? undefined : join(options.to, id);
    const pull = () => pullRun(source, { ...options, ...choice, to, onProgress });
    try {
      // A watch takes a turn for each of its rounds.
      return { run: id, ...(await (watch ? pull() : paceOf(source.services.agent).inTurn(pull))) };
    } catch (error) {
      // The others may go on for days.
      if (watch && !signal?.aborted) source.services.note(`Stopped watching ${id}: ${(error as Error).message}`);
      throw error;
    } finally {
      progress.delete(id);
    }
  };
  several.start(runs, pullOne);
  while (watch && findMore) {
    const haveAllEnded = await several.waitAtMost(LOOK_AGAIN_MS);
    throwIfAborted(signal);
    const more = await findMore(several.ids).catch((error) => {
      // The runs that are being watched report what lasts.
      if (haveAllEnded) throw error;
      return [];
    });
    if (haveAllEnded && more.length === 0) break;
    several.start(more, pullOne);
  }
  const { values, error } = await several.finish();
  if (error) throw error;
  return values;
}

/** What `pullRuns` would fetch. Each path starts with its run's folder. */
export async function listFilesOfRuns(runs: readonly Run[], choice: FileChoice): Promise<Transfer['files']> {
  const several = new SeveralRuns<void>(choice);
  const lists = new Map<string, Transfer['files']>();
  several.start(runs, async (source, own) => {
    try {
      lists.set(source.id, await paceOf(source.services.agent).inTurn(() => listRunFiles(source, own)));
    } catch (error) {
      if (error instanceof IncompleteListing) lists.set(source.id, error.files);
      throw error;
    }
  });
  const { error } = await several.finish();
  const files = [...several.ids].flatMap(
    (id) => lists.get(id)?.map(({ path, size }) => ({ path: `${id}/${path}`, size })) ?? [],
  );
  if (error) throw new IncompleteListing(files, error);
  return files;
}

/** The same work for each of several runs. A named path is missing only if all of them lack it. */
class SeveralRuns<T> {
  readonly #choice: FileChoice;
  readonly #outcomes = new Map<string, Promise<{ value: T } | { error: unknown }>>();
  readonly #missing = new Map<string, MissingPaths>();

  constructor(choice: FileChoice) {
    // A bad pattern is refused once, and not for each run.
    exclusionOf(choice.exclude);
    this.#choice = choice;
  }

  get ids(): Set<string> {
    return new Set(this.#outcomes.keys());
  }

  start(runs: readonly Run[], work: (source: PullSource, choice: FileChoice) => Promise<T>): void {
    for (const source of sourcesOf(runs)) {
      const working = work(source, { ...this.#choice, onMissing: (error) => this.#missing.set(source.id, error) });
      this.#outcomes.set(
        source.id,
        working.then(
          (value) => ({ value }),
          (error) => ({ error }),
        ),
      );
    }
  }

  /** Resolves to whether all work has ended. */
  async waitAtMost(milliseconds: number): Promise<boolean> {
    const over = new AbortController();
    void Promise.all(this.#outcomes.values()).then(() => over.abort());
    await sleep(milliseconds, over.signal).catch(() => {});
    return over.signal.aborted;
  }

  async finish(): Promise<{ values: T[]; error?: SortieError }> {
    const values: T[] = [];
    const failed: [id: string, error: SortieError][] = [];
    await Promise.all(this.#outcomes.values());
    throwIfAborted(this.#choice.signal);
    for (const [id, pending] of this.#outcomes) {
      const outcome = await pending;
      if ('value' in outcome) values.push(outcome.value);
      else if (outcome.error instanceof SortieError && !hasCode(outcome.error, 'closed'))
        failed.push([id, outcome.error]);
      else throw outcome.error;
    }
    return { values, error: joinErrors(failed, values.length) ?? this.#missingError() };
  }

  #missingError(): SortieError | undefined {
    const ids = [...this.#outcomes.keys()];
    const path = this.#choice.paths?.find((each) => ids.every((id) => this.#missing.get(id)?.errorFor(each)));
    if (path === undefined || ids.length === 0) return undefined;
    return new SortieError('not_found', `None of these runs has a file or folder ${path}: ${ids.join(', ')}.`, {
      hint: "Paths start at the top of each run's folder. --list, without paths, shows them.",
    });
  }
}

/** Tasks of one sweep go into one folder, so they are pulled together. */
function sourcesOf(runs: readonly Run[]): PullSource[] {
  const sources = new Map<string, PullSource>();
  for (const source of runs.map(RunHandle.pullSource)) {
    const { tasks, handles } = sources.get(source.id) ?? { tasks: [], handles: [] };
    const allTasks = tasks && source.tasks && [...new Set([...tasks, ...source.tasks])];
    sources.set(source.id, { ...source, tasks: allTasks, handles: [...handles, ...source.handles] });
  }
  return [...sources.values()];
}

/** It has the code and the hint of the first. */
function joinErrors(failed: readonly [id: string, error: SortieError][], succeeded: number): SortieError | undefined {
  const [[, first] = []] = failed;
  if (!first) return undefined;
  const lines = failed.map(([id, { message }]) => `${id}: ${message}`);
  if (succeeded > 0) lines.push(`The other ${succeeded === 1 ? 'run' : `${succeeded} runs`} had no such problem.`);
  return new SortieError(first.code, lines.join('\n'), { hint: first.hint ?? undefined, cause: first });
}

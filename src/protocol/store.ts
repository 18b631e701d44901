// The names in the store. docs/run-folder.md says what each holds. The build fails if bash uses a name that is not
// here. A name that ends in a dot is followed by a number or an id.

export const storeNames = {
  /** In the store itself. */
  store: [
    ...['runs', 'live', 'attention', 'keys', 'index', 'queue', 'asking.', 'starved', 'feeder'],
    ...['packs', 'envs', 'setups', 'images', 'staging', 'synced', 'ssh', 'ssh.'],
  ],
  /** In a run's folder. */
  run: [
    ...['run.json', 'round.', 'job.', 'plan.', 'params', 'secrets', 'related', 'linked', 'uses', 'directory'],
    ...['packs', 'batch.sh', 'path', 'queued.', 'waiters', 'slurm.', 'journal', 'journal.more', 'summary'],
    ...['tasks', 'begun.', 'finished.', 'env', 'debug.', 'claim.', 'held.', 'feeding.', 'unproven.'],
    // For the jobs that it submits with sbatch:
    ...['bin', 'children.', 'no-children'],
    // Only for a batch script:
    'batch.sh.d',
    // Only for calls of Python functions:
    ...['attached', 'returned'],
    // Only if the tasks share one folder:
    'prepared',
    // Only for sweeps that have task ids, are paired by them, or are submitted again:
    ...['ids.', 'pairs.', 'named.', 'params.'],
    // Only with `here`:
    'environment.',
    // Only with `notify`:
    ...['notify', 'notify-text', 'notify-secrets.'],
    // Only in a packed sweep:
    'workers',
    // Only in an allocation:
    ...['inbox', 'in-use', 'closing', 'order.'],
  ],
  /** In a unit's folder, which is the run's folder or that of one of its tasks. */
  unit: [
    ...['events', 'control', 'attempt.', 'result.json', 'work'],
    ...['installed', 'shipped', 'shipped.', 'spared', 'edited', 'stamp', 'products', 'links', 'setup-done.'],
    // Only while code or a setup is being put in place:
    ...['incoming', 'merge.', 'copy-errors', 'before-setup', 'syncing'],
  ],
  /** In an attempt's folder. */
  attempt: ['log', 'log.', 'usage.', 'shell', 'env', 'peers', 'ledger', 'results'],
} as const;

type Name<Place extends keyof typeof storeNames> = (typeof storeNames)[Place][number];

/** A name as it stands on disk: `plan.` stands for `plan.1`, `plan.2` and so on. */
type OnDisk<Declared extends string> = Declared extends `${string}.` ? `${Declared}${string}` : Declared;

export type RunFileName = OnDisk<Name<'run'> | Name<'unit'>>;

/** A path relative to the store, which is the working folder of every operation. */
export const storePath = (top: OnDisk<Name<'store'>>, ...below: string[]): string => [top, ...below].join('/');

export const runFolder = (id: string): string => storePath('runs', id);

/** A unit's folder within its run's, with the final slash. It is empty for a run that has no tasks. */
export const unitPrefix = (task: number | undefined): string => (task === undefined ? '' : `tasks/${task}/`);

/** A file of an attempt, relative to the run's folder. */
export const attemptFile = (task: number | undefined, attempt: number, name: OnDisk<Name<'attempt'>>): string =>
  `${unitPrefix(task)}attempt.${attempt}/${name}`;

/** A run's id is its name's slug, a dash, and this many random letters and digits. */
export const RUN_ID_SUFFIX_LENGTH = 6;

/** The files of a run or a unit that the client reads, by what they hold. */
export const runFileNames = {
  header: 'run.json',
  journal: 'journal',
  events: 'events',
  params: 'params',
  summary: 'summary',
  remoteDirectory: 'directory',
  linkedRuns: 'linked',
  result: 'result.json',
  returned: 'returned',
  work: 'work',
  tasks: 'tasks',
  links: 'links',
  setupProducts: 'products',
  shipped: 'shipped',
  /** The values of the tasks of a submission after the first. */
  laterParams: (submission: number) => `params.${submission}` as const,
  frozenJob: (submission: number) => `job.${submission}.json` as const,
  /** What Slurm wrote to the job's output. A run inside an allocation has `step` in place of a Slurm id. */
  slurmOutput: (submission: number, chunk: number, slurmId: string) =>
    `slurm.${submission}.${chunk}.${slurmId}.out` as const,
  /** It exists while sortie holds a pipeline's first job. */
  held: (submission: number) => `held.${submission}` as const,
  /** The record of a task's job that has stayed behind to queue more. */
  feeding: (submission: number, slurmId: string) => `feeding.${submission}.${slurmId}` as const,
  /** The folder that the run's notifier works in. */
  notifier: 'notify',
  notifyText: 'notify-text',
  notifySecrets: (submission: number) => `notify-secrets.${submission}` as const,
  trace: (host: string) => `debug.${host}.log` as const,
} as const satisfies Record<string, RunFileName | ((...parts: never[]) => RunFileName)>;

/** What follows the dot in a name such as `round.2`. Undefined for any other name. */
export const suffixAfter = (prefix: Name<'run' | 'attempt'>, name: string): string | undefined =>
  name.startsWith(prefix) ? name.slice(prefix.length) : undefined;

/** Undoes `unitPrefix`: `tasks/3/events` is the file `events` of task 3. */
export function parseUnitPath(path: string): { task: number | undefined; name: string } {
  const [prefix = '', task] = /^tasks\/(\d+)\//.exec(path) ?? [];
  return { task: task === undefined ? undefined : Number(task), name: path.slice(prefix.length) };
}

/** Undoes `attemptFile`. Undefined for a path that is not in an attempt's folder. */
export function parseAttemptFile(
  path: string,
): { task: number | undefined; attempt: number; name: string } | undefined {
  const unit = parseUnitPath(path);
  const [, attempt, name] = /^attempt\.(\d+)\/(.+)$/.exec(unit.name) ?? [];
  return name === undefined ? undefined : { task: unit.task, attempt: Number(attempt), name };
}

/** One attempt of a worker of a packed sweep. */
export interface WorkerAttempt {
  submission: number;
  worker: number;
  attempt: number;
}

/** A file of a worker's attempt, relative to the run's folder. */
export const workerFile = ({ submission, worker, attempt }: WorkerAttempt, name: OnDisk<Name<'attempt'>>): string =>
  `workers/${submission}.${worker}/attempt.${attempt}/${name}`;

/** The output of all tasks that a slot has run, one after another. */
export const slotLogFile = (worker: WorkerAttempt, slot: number): string => workerFile(worker, `log.slot.${slot}`);

/** Undoes `workerFile`. The attempt is 0 for a file of the worker's own folder. Undefined for any other path. */
export function parseWorkerFile(path: string): (WorkerAttempt & { name: string }) | undefined {
  const [, submission, worker, attempt = 0, name] =
    /^workers\/(\d+)\.(\d+)\/(?:attempt\.(\d+)\/)?(.+)$/.exec(path) ?? [];
  if (name === undefined) return undefined;
  return { submission: Number(submission), worker: Number(worker), attempt: Number(attempt), name };
}

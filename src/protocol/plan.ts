// A plan tells the cluster side what a run does, as lines of `KEY VALUE`. These are all of its keys.
// The build fails if bash reads a key that is not here, or never reads one that is.
// Plans are stored, and a newer program may read an older plan, so a released key keeps its name and meaning.
import { SortieError } from '../core/errors.js';

interface KeyValues {
  text: string;
  number: number;
  /** Present or absent. */
  flag: boolean;
  /** The key is repeated for each item. One item may be given by itself. */
  list: string | readonly string[];
  'number or never': number | 'never';
  'number or auto': number | 'auto';
}

type Keys = Record<string, keyof KeyValues>;

export const planKeys = {
  id: 'text',
  cluster: 'text', // Its name in the user's config.
  program: 'text', // The version of the cluster side that runs this submission.
  first_attempt: 'number',
  debug: 'flag', // The job writes a trace.

  // Queueing
  chunk: 'list', // `OFFSET ARRAY_INDICES` for each sbatch call.
  chunk_keys: 'text', // The keys that each chunk has its own values of, with spaces between them.
  chunk_plan: 'list', // For each chunk: the lines with those values.
  after_chunks: 'text', // Under `parallel`: the chunks that must have ended first. Without it, that is the one before.
  paired_chunk: 'list', // `RUN CHUNK`: where this chunk's tasks have their partners. Without it, in the same number.
  sbatch: 'list', // sbatch's options.
  sbatch_unset: 'text', // Variables that would override those options, with spaces between them.
  never_starts: 'text', // A pattern for the pending reasons that count as a refusal.
  gate: 'flag', // Held until Slurm has accepted all jobs of the pipeline.
  attention: 'flag', // Any client that connects should look at this run.
  need: 'list', // `CONDITION RUN_ID`, or `CONDITION #SLURM_ID` for an external job.
  paired_submission: 'list', // `RUN_ID SUBMISSION`, whose arrays Slurm pairs with these. Otherwise it is the first.
  has_pairs: 'flag', // Some tasks are paired with one of another number, as `pairs.S` says.
  beside: 'text', // The earlier submissions that still had live tasks, with spaces between them.
  follows: 'list', // `SUBMISSION/SLURM_ID` of the run's live jobs that this submission replaces, and waits for.
  fresh: 'text', // The tasks, as ranges, that start in a new working copy. `all` for a run without tasks.
  tasks: 'number',
  parallel: 'number',
  start_timeout: 'number',

  // Notifying
  notifier: 'list', // What the notifier may ask Slurm for, best first. Each item has a line for each option.
  notify_mail: 'text',
  part: 'list', // For a pipeline with a notifier: the runs that are its jobs.
  pipeline: 'text', // The pipeline that this run is a job of.

  // Packed sweeps
  workers: 'number', // The most that run at once.
  slots: 'number',
  one_task: 'flag', // Each attempt of a worker runs only one task.
  todo: 'list', // The submission's tasks, as items of its queue.

  // Allocations, and runs inside them
  reports_ready: 'flag', // The job records its workers' addresses, and when all are up.
  idle: 'number or never', // Only an allocation has it: the seconds without use after which it ends.
  allocation: 'text', // The allocation that this run is inside.
  turn: 'number', // Its position in that allocation's queue.
  step_cpus: 'number',
  step_memory: 'number',

  // Code
  code: 'text', // The snapshot's id.
  git_commit: 'text', // The commit that was checked out when it was taken.
  pack: 'list',
  dead: 'list', // Files that the packs hold and the snapshot does not.
  folder: 'list', // The snapshot's empty folders.
  start: 'text', // The folder within the project where the job starts.
  remote: 'text', // The folder to work in, in place of a copy of the project.
  shared_folder: 'flag', // All tasks work in one copy of the project, in the run's own folder.
  link_path: 'list',
  link_target: 'list', // For each link: `path:TEXT`, `run:RUN/PATH`, `task:RUN/PATH` or `named:RUN/`.

  // The environment
  prolog: 'text',
  setup: 'text',
  setup_id: 'text', // Tells whether an earlier attempt has done this setup.
  setup_folder: 'text', // For a shared setup: its folder in the store.
  rebuild: 'text', // Names a request to build the setup anew. All who come with this name share one new build.
  activate: 'text',
  env: 'list', // `NAME=VALUE`
  has_secrets: 'flag', // The job must not run without the run's file of them.
  here: 'flag', // The job gets the environment in `environment.S`, and not the login environment.
  gpus_per_node: 'number',
  proxy: 'text', // A URL, or `login`.
  proxy_host: 'text',

  // Containers
  image: 'text',
  runtime: 'text',
  image_workdir: 'text', // When to start in the image's own folder: `always`, or only for its `entry` point.
  mount_path: 'list',
  mount_source: 'list',
  container_env: 'list',

  // The user's batch script, and the files that its directives name
  script: 'text',
  script_name: 'text', // The name of its file, without the folder.
  stdout: 'text',
  stderr: 'text',
  stdin: 'text',
  append: 'flag',

  // Retries
  retry_attempts: 'number',
  retry_on: 'text', // Causes and exit codes, with spaces between them.
  retry_signal: 'text',
  retry_warn: 'number',
  grow_memory: 'number', // In percent of what the attempt before had.
  grow_time: 'number',
  grow_ceilings: 'text', // Lines of `PARTITION ACCOUNT|* QOS|* MEGABYTES|none MINUTES|none`. The last that fits counts.

  role: 'list', // The roles' names. `roleKeys` describe each role.

  // An exec request, which is read on top of the plan
  exec_word: 'list', // The command. Without one, it is an interactive shell.
  exec_key: 'text', // In place of a command: an SSH server that admits this public key.
  exec_nodes: 'text',
  exec_sync: 'flag',
  previous: 'text', // The snapshot that the next three keys compare with. A plan that syncs a folder has some of them too.
  removed: 'list',
  edited: 'list', // Only given if nothing but the content of these files has changed.
  edited_pack: 'text',
} as const satisfies Keys;

/** Stored as `N.KEY`, where N is the role's position among the roles. */
export const roleKeys = {
  nodes: 'number',
  count: 'number', // Ranks over all nodes.
  per_node: 'number',
  log: 'text',
  srun: 'list', // srun's options. Without any, the one rank runs in the batch step.
  text: 'text', // The command as shell text,
  word: 'list', // or as words.
  env: 'list',
  image: 'text',
  port: 'number or auto',
  variable: 'text', // The variable that tells all ranks where this group is.
  first_node: 'number',
  component: 'number', // Its part of a heterogeneous job.
  holds: 'flag', // It runs nothing, and only keeps its nodes.
  hides_task: 'flag', // Its one rank is not told that srun has started it.
  controller: 'flag',
} as const satisfies Keys;

type LineOf<Declared extends Keys, Prefix extends string = ''> = {
  [Key in keyof Declared & string]: [`${Prefix}${Key}`, KeyValues[Declared[Key]] | false | undefined];
}[keyof Declared & string];

export type RoleLine = LineOf<typeof roleKeys>;
export type PlanLine = LineOf<typeof planKeys> | LineOf<typeof roleKeys, `${number}.`>;

export const lineOfRole = (position: number, [key, value]: RoleLine): PlanLine =>
  [`${position}.${key}`, value] as PlanLine;

/** The text that remote/lib/plan.sh loads. `false` and absent values are left out. */
export function planText(lines: readonly PlanLine[]): string {
  const textOf = ([key, values]: PlanLine) =>
    [values]
      .flat()
      .filter((value) => value !== undefined && value !== false)
      .map((value) => `${key} ${value === true ? 1 : escapeText(String(value))}\n`);
  return lines.flatMap(textOf).join('');
}

/** One line with no tab, which bash's `printf %b` turns back into the text. */
export function escapeText(text: string): string {
  if (text.includes('\0')) {
    throw new SortieError('invalid_job', 'The job holds a NUL character, which no argument or variable can carry.', {
      hint: 'Ship binary data as a file.',
    });
  }
  return text.replace(/[\\\n\t]/g, (found) => (found === '\n' ? '\\n' : found === '\t' ? '\\t' : '\\\\'));
}

export const unescapeText = (text: string): string =>
  text.replace(/\\(.)/g, (_, found) => (found === 'n' ? '\n' : found === 't' ? '\t' : found));

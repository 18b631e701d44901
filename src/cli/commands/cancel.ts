import type { Found } from '../../api/find-run.js';
import type { Run } from '../../api/types.js';
import { SortieError } from '../../core/errors.js';
import { parseSignal } from '../../spec/units.js';
import type { RunStatus } from '../../state/types.js';
import { type Command, type Context, flag, repeatableFlag } from '../command.js';
import { usageError } from '../errors.js';
import {
  distinctRuns,
  find,
  handlesOf,
  listExperiments,
  liveRunsWithSameName,
  requireRefsOrExperiment,
} from '../find-runs.js';
import { parseFlag } from '../flag-values.js';
import { stateWord } from '../show/states.js';
import { describeTasks, type Selected, selectTasks, splitTasks, taskFlag } from '../tasks.js';
import { note, printJson } from '../terminal.js';

type Flags = {
  task?: string[];
  children?: boolean;
  prune?: boolean;
  signal?: string;
  experiment?: string[];
  all?: boolean;
};

interface Request {
  /** Sent instead of cancelling. */
  signalName: string | undefined;
  children: boolean | undefined;
  signal: AbortSignal;
}

export default {
  arguments: ['[ref...]'],
  details: 'A ref is a run id, a name, a Slurm id or CLUSTER:REF. Logs and files stay until `sortie rm`.',
  flags: [
    taskFlag('cancel'),
    flag('--prune', 'give these tasks up: they do not fail the sweep, and are not retried'),
    flag('--children', 'also cancel the jobs that the run has submitted with sbatch'),
    flag('-s, --signal <signal>', 'send this signal, such as USR1, instead of cancelling'),
    repeatableFlag('--experiment <label>', 'cancel every live run of this experiment'),
    flag('--all', 'cancel every live run with the given name'),
  ],
  async action(context) {
    const { args, flags } = context;
    requireRefsOrExperiment('cancel', args, flags.experiment);
    const { task: tasks, prune, children } = flags;
    if (prune && !tasks)
      throw usageError('--prune needs --task.', 'Name the tasks to give up, as in --task 3 --prune.');
    if (prune && flags.signal)
      throw usageError('--prune cancels tasks, so it cannot go with --signal.', 'Keep one of them.');
    if (children && flags.signal) {
      throw usageError(
        '--children cancels jobs, so it cannot go with --signal.',
        'To signal a child, name its Slurm id.',
      );
    }
    const request = { signalName: parseFlag('--signal', flags.signal, parseSignal), children, signal: context.signal };
    const runs = await findTargets(context);
    if (!runs.length) note(`Every run of ${flags.experiment?.join(' and ')} has ended already.`);
    // A task that does not exist is found before anything is cancelled.
    const selections = await Promise.all(runs.map(async (run) => ({ run, parts: await selectTasks([run], tasks) })));
    // Every request gets to finish before the first error ends the command.
    const stop = prune ? pruneTasks : stopTasks;
    const requests = selections.map(({ run, parts }) => (tasks ? stop(run, parts, request) : stopRun(run, request)));
    await Promise.allSettled(requests);
    const statuses = await Promise.all(requests);
    if (flags.json) await printJson(statuses);
  },
} satisfies Command<Flags>;

const send = (run: Run, { signalName, children, signal }: Request): Promise<RunStatus> =>
  signalName ? run.kill(signalName, { signal }) : run.cancel({ children, signal });

const describeSent = (target: string, { signalName }: Request): string =>
  signalName ? `Sent ${signalName} to ${target}.` : `Cancelled ${target}.`;

async function stopRun(run: Run, request: Request): Promise<RunStatus> {
  const wasDone = run.snapshot.done;
  const status = await send(run, request);
  note(wasDone ? `${run.id} had ended already: ${stateWord(status.state)}.` : describeSent(run.id, request));
  return status;
}

const numbersOf = (selected: readonly Selected[]) => selected.flatMap(({ task }) => task ?? []);

/** Resolves to the status of the whole sweep. */
async function stopTasks(sweep: Run, selected: readonly Selected[], request: Request): Promise<RunStatus> {
  const { signalName, children, signal } = request;
  const [reachable, others] = splitTasks(sweep, selected, ({ state, done }) =>
    signalName ? state === 'running' : !done,
  );
  const nameOf = (some: readonly Selected[]) => `${describeTasks(some)} of ${sweep.id}`;
  if (signalName && reachable.length === 0) {
    throw new SortieError('conflict', `Nothing is running in ${nameOf(others)}, so ${signalName} was not sent.`, {
      hint: 'A signal reaches only a running job.',
    });
  }
  // One request cancels them all. An external job's tasks each have a Slurm id of their own.
  // Those that have ended are named too, since their children may be live.
  const isOneRequest = !signalName && selected.every(({ run }) => run.id === sweep.id);
  const forAll = isOneRequest ? sweep.cancel({ task: numbersOf(selected), children, signal }) : undefined;
  const requests = reachable.map(({ run }) => forAll ?? send(run, request));
  const outcomes = await Promise.allSettled([...requests, forAll]);
  const reached = reachable.filter((_, at) => outcomes[at]?.status === 'fulfilled');
  if (reached.length > 0) note(describeSent(nameOf(reached), request));
  if (others.length > 0) note(`${signalName ? 'Not running' : 'Ended already'}: ${nameOf(others)}.`);
  await Promise.all([...requests, forAll]);
  return sweep.snapshot;
}

async function pruneTasks(
  sweep: Run,
  selected: readonly Selected[],
  { children, signal }: Request,
): Promise<RunStatus> {
  const status = await sweep.cancel({ task: numbersOf(selected), prune: true, children, signal });
  const [completed, pruned] = splitTasks(sweep, selected, ({ state }) => state === 'completed');
  if (pruned.length > 0) note(`Pruned ${describeTasks(pruned)} of ${sweep.id}.`);
  if (completed.length > 0) note(`Completed already, and not pruned: ${describeTasks(completed)} of ${sweep.id}.`);
  return status;
}

async function findTargets(context: Context<Flags>): Promise<Run[]> {
  const { experiment } = context.flags;
  if (experiment !== undefined) {
    const runs = await listExperiments(context, experiment);
    const live = runs.filter(({ done, childJobs }) => !done || childJobs?.some((child) => !child.done));
    return handlesOf(context, live);
  }
  const found = await Promise.all(context.args.map((ref) => findByRef(context, ref)));
  return distinctRuns(found.flat());
}

/** The run that the ref means. With --all, every live run that has its name. */
async function findByRef(context: Context<Flags>, ref: string): Promise<Found[]> {
  const { all } = context.flags;
  const found = await find(context, ref);
  const live = await liveRunsWithSameName(context, found, all);
  const others = live.filter(({ id }) => id !== found.run.id);
  if (!others[0]) return [found];
  if (!all) {
    note(`The older run ${others[0].id} is still live; name it, or add --all.`);
    return [found];
  }
  const alsoFound = (await handlesOf(context, others)).map((run) => ({ ...found, run }));
  return found.run.snapshot.done ? alsoFound : [found, ...alsoFound];
}

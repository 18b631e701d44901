import { useState } from 'preact/hooks';
import { isAllDone } from '../../../state/families.js';
import type { RunStatus, TaskStatus } from '../../../state/types.js';
import { type AvailableAction, BUTTON_CLASSES, Confirmation } from './confirmation.js';

/** What can be done to the run now, or to one of its tasks. */
export function Actions({ run, task }: { run: RunStatus; task?: TaskStatus }) {
  // The dialog keeps the action that opened it, even if the run's state changes meanwhile.
  const [confirming, setConfirming] = useState<AvailableAction>();
  const offered = task ? actionsForTask(run, task) : [extendAction(run), childrenAction(run), actionForRun(run)];
  const buttonOf = (available: AvailableAction) => (
    <button
      key={available.verb}
      type="button"
      class={BUTTON_CLASSES[available.action]}
      onClick={() => setConfirming(available)}
    >
      {available.verb}
      {task && ' task'}
      {available.children && ' its jobs'}
    </button>
  );
  return (
    <>
      {offered.flatMap((available) => (available ? buttonOf(available) : []))}
      {confirming && <Confirmation run={run} available={confirming} onClose={() => setConfirming(undefined)} />}
    </>
  );
}

function extendAction(run: RunStatus): AvailableAction | undefined {
  if (![run, ...Object.values(run.jobs ?? {})].some(({ job }) => job?.sweep)) return undefined;
  const inPipeline = run.jobs || run.pipeline ? ' The jobs that depend on them follow.' : '';
  const effect = `Only the points that are new or changed run, with the code as it was submitted.${inPipeline}`;
  return { action: 'extend', verb: 'Extend', object: 'sweep', effect };
}

/** For a run that has ended before the jobs that it submitted. */
function childrenAction(run: RunStatus): AvailableAction | undefined {
  if (!run.done || isAllDone(run)) return undefined;
  const effect = 'The run has ended. The jobs that it submitted and that have not ended stop.';
  return { action: 'cancel', verb: 'Cancel', object: 'its jobs', effect, children: true };
}

function actionForRun({ kind, done, state }: RunStatus): AvailableAction | undefined {
  if (kind === 'allocation') {
    const effect = 'Its nodes go back to Slurm, and everything running on them stops.';
    return done ? undefined : { action: 'release', verb: 'Release', object: 'nodes', effect };
  }
  const parts = { sweep: 'tasks', pipeline: 'jobs' }[kind as string];
  if (!done) {
    const stops = parts ? `All its ${parts} that have not ended stop` : 'It stops';
    const effect = `${stops}. Logs and files stay.`;
    return { action: 'cancel', verb: 'Cancel', object: 'run', effect };
  }
  if (kind === 'foreign' || (parts && state === 'completed')) return undefined;
  const runs = parts ? `The ${parts} that did not complete run` : 'It runs';
  const effect = `${runs} again in the same folder, with the code as it was submitted.`;
  return { action: 'retry', verb: 'Retry', object: 'run', effect };
}

function actionsForTask({ kind, pipeline }: RunStatus, task: TaskStatus): (AvailableAction | undefined)[] {
  const isLive = ['pending', 'running', 'suspended'].includes(task.state);
  const ofTask = { object: 'task', task };
  const cancel: AvailableAction = { ...ofTask, action: 'cancel', verb: 'Cancel', effect: 'The other tasks carry on.' };
  if (kind === 'foreign') return isLive ? [cancel] : [];
  const givenUp = 'It is given up: it does not fail the sweep, and is not retried.';
  const prune: AvailableAction = { ...cancel, verb: 'Prune', effect: givenUp, prune: true };
  const again = `It runs again in the same folder${pipeline ? ', and then whatever depends on it' : ''}.`;
  const retry: AvailableAction = { ...ofTask, action: 'retry', verb: 'Retry', effect: again };
  return [task.state === 'completed' || task.pruned ? undefined : prune, isLive ? cancel : retry];
}

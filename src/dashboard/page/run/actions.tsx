import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { RunStatus, TaskStatus } from '../../../state/types.js';
import type { Action, Problem } from '../../api-types.js';
import { Notice } from '../components/notice.js';
import { request, runPath } from '../data/api.js';
import { refreshAll } from '../data/poll.js';

const BUTTON_CLASSES = { cancel: 'risky', release: 'risky', retry: 'primary', extend: undefined };
const NOTHING_NEW: Problem = { code: 'usage', message: 'The sweep has all these rows already.', hint: null };

interface AvailableAction {
  action: Action;
  verb: string;
  /** What the verb acts on. */
  object: string;
  effect: string;
  task?: TaskStatus;
  prune?: true;
}

/** What can be done to the run now, or to one of its tasks. */
export function Actions({ run, task }: { run: RunStatus; task?: TaskStatus }) {
  // The dialog keeps the action that opened it, even if the run's state changes meanwhile.
  const [confirming, setConfirming] = useState<AvailableAction>();
  const offered = task ? actionsForTask(run, task) : [extendAction(run), actionForRun(run)];
  const buttonOf = (available: AvailableAction) => (
    <button
      key={available.verb}
      type="button"
      class={BUTTON_CLASSES[available.action]}
      onClick={() => setConfirming(available)}
    >
      {available.verb}
      {task && ' task'}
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

function Confirmation({ run, available, onClose }: { run: RunStatus; available: AvailableAction; onClose(): void }) {
  const { action, verb, object, effect, task, prune } = available;
  const [axes, setAxes] = useState('');
  const dialog = useRef<HTMLDialogElement>(null);
  const [isBusy, setBusy] = useState(false);
  const [problem, setProblem] = useState<Problem>();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  const confirm = async () => {
    if (isBusy) return;
    setBusy(true);
    setProblem(undefined);
    const sweep = axes.split('\n').flatMap((line) => line.trim() || []);
    const path = runPath(run, action, { task: task?.index, prune: prune && 'true', sweep });
    const finish = (body: string) =>
      action === 'extend' && JSON.parse(body).attempt === run.attempt ? setProblem(NOTHING_NEW) : close();
    await request(path, { method: 'POST' }).then(finish, setProblem);
    setBusy(false);
    refreshAll();
  };
  return (
    <dialog ref={dialog} aria-labelledby="question" onClose={onClose}>
      <h2 id="question">
        {verb} {task && `task ${task.id ?? task.index} of `}
        {run.name}?
      </h2>
      <p class="mono">
        {run.id} on {run.cluster}
      </p>
      <p>{effect}</p>
      {action === 'extend' && (
        <label class="axes">
          New values, with a line for each axis. Leave it empty to read the sweep's table file again.
          <textarea
            rows={3}
            placeholder="seed=3,4"
            spellcheck={false}
            onInput={(event) => setAxes(event.currentTarget.value)}
          />
        </label>
      )}
      {problem && <Notice problem={problem} />}
      <div class="dialog-buttons">
        <button type="button" onClick={close}>
          {isBusy ? 'Close' : 'Go back'}
        </button>
        <button
          type="button"
          class={BUTTON_CLASSES[action] === 'risky' ? 'danger' : 'primary'}
          aria-disabled={isBusy}
          onClick={confirm}
        >
          {isBusy ? 'Working…' : `${verb} ${object}`}
        </button>
      </div>
    </dialog>
  );
}

import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { RunStatus, TaskStatus } from '../../../state/types.js';
import type { Action, Problem } from '../../api-types.js';
import { Notice } from '../components/notice.js';
import { request, runPath } from '../data/api.js';
import { refreshAll } from '../data/poll.js';

interface AvailableAction {
  action: Action;
  verb: string;
  /** What the verb acts on. */
  object: string;
  effect: string;
  task?: number;
}

/** What can be done to the run now, or to one of its tasks. */
export function Actions({ run, task }: { run: RunStatus; task?: TaskStatus }) {
  // The dialog keeps the action that opened it, even if the run's state changes meanwhile.
  const [confirming, setConfirming] = useState<AvailableAction>();
  const available = task ? actionForTask(task) : actionForRun(run);
  return (
    <>
      {available && (
        <button
          type="button"
          class={available.action === 'retry' ? 'primary' : 'risky'}
          onClick={() => setConfirming(available)}
        >
          {available.verb}
          {task && ' task'}
        </button>
      )}
      {confirming && <Confirmation run={run} available={confirming} onClose={() => setConfirming(undefined)} />}
    </>
  );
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

function actionForTask({ state, index }: TaskStatus): AvailableAction | undefined {
  if (!['pending', 'running', 'suspended'].includes(state)) return undefined;
  return { action: 'cancel', verb: 'Cancel', object: 'task', effect: 'The other tasks carry on.', task: index };
}

function Confirmation({ run, available, onClose }: { run: RunStatus; available: AvailableAction; onClose(): void }) {
  const { action, verb, object, effect, task } = available;
  const dialog = useRef<HTMLDialogElement>(null);
  const [isBusy, setBusy] = useState(false);
  const [problem, setProblem] = useState<Problem>();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  const confirm = async () => {
    if (isBusy) return;
    setBusy(true);
    setProblem(undefined);
    await request(runPath(run, action, { task }), { method: 'POST' }).then(close, setProblem);
    setBusy(false);
    refreshAll();
  };
  return (
    <dialog ref={dialog} aria-labelledby="question" onClose={onClose}>
      <h2 id="question">
        {verb} {task !== undefined && `task ${task} of `}
        {run.name}?
      </h2>
      <p class="mono">
        {run.id} on {run.cluster}
      </p>
      <p>{effect}</p>
      {problem && <Notice problem={problem} />}
      <div class="dialog-buttons">
        <button type="button" onClick={close}>
          {isBusy ? 'Close' : 'Go back'}
        </button>
        <button
          type="button"
          class={action === 'retry' ? 'primary' : 'danger'}
          aria-disabled={isBusy}
          onClick={confirm}
        >
          {isBusy ? 'Working…' : `${verb} ${object}`}
        </button>
      </div>
    </dialog>
  );
}

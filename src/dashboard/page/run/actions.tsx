import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { RunStatus, TaskStatus } from '../../../client/types.js';
import type { Action, Problem } from '../../protocol.js';
import { request, runPath } from '../data/api.js';
import { refreshAll } from '../data/poll.js';
import { Notice } from '../parts/notice.js';

interface Offer {
  action: Action;
  verb: string;
  /** What the verb acts on. */
  object: string;
  effect: string;
  task?: number;
}

/** What can be done to the run now, or to one of its tasks. */
export function Actions({ run, task }: { run: RunStatus; task?: TaskStatus }) {
  // The dialog keeps the offer that opened it, whatever becomes of the run meanwhile.
  const [asked, setAsked] = useState<Offer>();
  const offer = task ? offerForTask(task) : offerFor(run);
  return (
    <>
      {offer && (
        <button type="button" class={offer.action === 'retry' ? 'primary' : 'risky'} onClick={() => setAsked(offer)}>
          {offer.verb}
          {task && ' task'}
        </button>
      )}
      {asked && <Confirmation run={run} offer={asked} onClose={() => setAsked(undefined)} />}
    </>
  );
}

function offerFor({ kind, done, state }: RunStatus): Offer | undefined {
  if (kind === 'allocation') {
    const effect = 'Its nodes go back to Slurm, and everything running on them stops.';
    return done ? undefined : { action: 'release', verb: 'Release', object: 'nodes', effect };
  }
  const parts = { sweep: 'tasks', pipeline: 'jobs' }[kind as string];
  if (!done) {
    const effect = `${parts ? `All its ${parts} that have not ended stop` : 'It stops'}. Logs and files stay.`;
    return { action: 'cancel', verb: 'Cancel', object: 'run', effect };
  }
  if (kind === 'foreign' || (parts && state === 'completed')) return undefined;
  const effect = `${parts ? `The ${parts} that did not complete run` : 'It runs'} again in the same folder, with the code as it was submitted.`;
  return { action: 'retry', verb: 'Retry', object: 'run', effect };
}

function offerForTask({ state, index }: TaskStatus): Offer | undefined {
  if (!['pending', 'running', 'suspended'].includes(state)) return undefined;
  return { action: 'cancel', verb: 'Cancel', object: 'task', effect: 'The other tasks carry on.', task: index };
}

function Confirmation({ run, offer, onClose }: { run: RunStatus; offer: Offer; onClose(): void }) {
  const { action, verb, object, effect, task } = offer;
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

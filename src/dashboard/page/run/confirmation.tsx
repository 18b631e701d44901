import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { RunStatus, TaskStatus } from '../../../state/types.js';
import type { Action, Problem, StoppedRun } from '../../api-types.js';
import { Notice } from '../components/notice.js';
import { RequestNotice } from '../components/request-notice.js';
import { runPath } from '../data/api.js';
import { SilentClusters } from '../data/overview.js';
import { usePolled } from '../data/poll.js';
import { type ActionRequest, forgetRequest, sendRequest, updateRequest, useRequests } from '../data/requests.js';
import { count } from '../format.js';

export const BUTTON_CLASSES = { cancel: 'risky', release: 'risky', retry: 'primary', extend: undefined };
const NOTHING_NEW: Problem = { code: 'usage', message: 'The sweep has all these rows already.', hint: null };

export interface AvailableAction {
  action: Action;
  verb: string;
  /** What the verb acts on. */
  object: string;
  effect: string;
  task?: TaskStatus;
  prune?: true;
  /** It is only about the jobs that the run has submitted. */
  children?: true;
}

export function Confirmation({
  run,
  available,
  onClose,
}: {
  run: RunStatus;
  available: AvailableAction;
  onClose(): void;
}) {
  const { action, verb, object, effect, task, prune, children } = available;
  const liveChildren = task || children ? [] : (run.childJobs ?? []).filter(({ done }) => !done);
  const [withChildren, setWithChildren] = useState(children ?? false);
  const [axes, setAxes] = useState('');
  const dialog = useRef<HTMLDialogElement>(null);
  const sent = useRef<ActionRequest | undefined>(undefined);
  const [isSending, setSending] = useState(false);
  const [isNothingNew, setNothingNew] = useState(false);
  const current = useRequests().find((each) => each === sent.current);
  const isSilent = useContext(SilentClusters).includes(run.cluster);
  const isWaiting = isSending && (isSilent || current?.isOverdue);
  useLayoutEffect(() => {
    dialog.current?.showModal();
    return () => {
      if (sent.current?.problem) forgetRequest(sent.current);
      else if (sent.current) updateRequest(sent.current, { isInBackground: true });
    };
  }, []);
  const close = () => dialog.current?.close();
  const target = [task && `task ${task.id ?? task.index} of`, children && 'the jobs of', run.name]
    .filter(Boolean)
    .join(' ');
  const tasks = { task: task?.index, prune: prune && 'true' };
  const confirm = async () => {
    if (isSending) return;
    if (sent.current) forgetRequest(sent.current);
    sent.current = { cluster: run.cluster, what: `${verb.toLowerCase()} ${target}` };
    setSending(true);
    setNothingNew(false);
    const sweep = axes.split('\n').flatMap((line) => line.trim() || []);
    const body = await sendRequest(
      sent.current,
      runPath(run, action, { ...tasks, sweep, children: withChildren ? 'true' : undefined }),
    );
    setSending(false);
    if (body === undefined) return;
    if (action === 'extend' && JSON.parse(body).attempt === run.attempt) setNothingNew(true);
    else close();
  };
  const busyText = isWaiting ? 'Waiting…' : 'Working…';
  return (
    <dialog ref={dialog} aria-labelledby="question" onClose={onClose}>
      <h2 id="question">
        {verb} {target}?
      </h2>
      <p class="mono">
        {run.id} on {run.cluster}
      </p>
      <p>{effect}</p>
      {(action === 'cancel' || action === 'release') && !children && (
        <AlsoStopped path={runPath(run, 'dependents', tasks)} />
      )}
      {action === 'cancel' && liveChildren.length > 0 && (
        <label class="with-children">
          <input type="checkbox" onChange={(event) => setWithChildren(event.currentTarget.checked)} />
          Also cancel the {count(liveChildren.length, 'live job')} that it has submitted, which would carry on
        </label>
      )}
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
      {isNothingNew && <Notice problem={NOTHING_NEW} />}
      {sent.current && (isWaiting || current?.problem) && <RequestNotice action={sent.current} />}
      <div class="dialog-buttons">
        <button type="button" onClick={close}>
          {isSending ? 'Close' : 'Go back'}
        </button>
        <button
          type="button"
          class={BUTTON_CLASSES[action] === 'risky' ? 'danger' : 'primary'}
          aria-disabled={isSending}
          onClick={confirm}
        >
          {isSending ? busyText : `${verb} ${object}`}
        </button>
      </div>
    </dialog>
  );
}

/** The other runs that stop too. */
function AlsoStopped({ path }: { path: string }) {
  const { value: runs, problem } = usePolled<StoppedRun[]>(path, 5000);
  if (runs?.length === 0) return null;
  if (!runs) {
    const text = problem ? `It is not known what else stops. ${problem.message}` : 'Finding out what else stops…';
    return <p class="also-stopped">{text}</p>;
  }
  return (
    <div class="also-stopped">
      <strong>This also stops:</strong>
      <ul>
        {runs.map(({ id, name, pairedTasksOnly }) => (
          <li key={id}>
            {name}
            {pairedTasksOnly && ', in the tasks that depend on it'} <small>{id}</small>
          </li>
        ))}
      </ul>
    </div>
  );
}

import type { Run } from '../../api/types.js';
import type { RunStatus } from '../../state/types.js';
import { hasStatusLine, note, setStatusLine } from '../terminal.js';
import { taskProgress } from './progress.js';
import { describeWait, stateWord } from './states.js';

/** Resolves to the run's last status. */
export async function showStatusUntilDone(run: Run, signal: AbortSignal): Promise<RunStatus> {
  const show = statusDisplay();
  let last = run.snapshot;
  try {
    for await (last of run.watch({ signal })) show(last);
  } finally {
    setStatusLine(undefined);
  }
  return last;
}

/** A function that shows each status: in the status line on a terminal, and elsewhere as a note per reason to wait. */
export function statusDisplay(): (status: RunStatus) => void {
  let previous: RunStatus | undefined;
  return (status) => {
    const isNewAttempt = previous && status.attempt > previous.attempt;
    if (isNewAttempt && !status.counts) note(`Attempt ${status.attempt}.`);
    if (status.stale && !previous?.stale) note('Slurm does not answer; the state shown is the last known.');

    if (status.state === 'pending' || status.state === 'suspended') {
      if (hasStatusLine) setStatusLine(waitingLine(status));
      else if (status.reason && !isSameWait(status, previous)) note(waitingLine(status));
    } else {
      setStatusLine(status.done ? undefined : runningLine(status));
    }
    previous = status;
  };
}

/** An estimate that only moves is not worth another note. */
const isSameWait = (status: RunStatus, previous: RunStatus | undefined): boolean =>
  status.state === previous?.state &&
  status.reason === previous.reason &&
  Boolean(status.estimatedStartAt) === Boolean(previous.estimatedStartAt);

const waitingLine = (status: RunStatus) =>
  `${status.state === 'pending' ? 'Queued' : 'Suspended'}. ${describeWait(status)}`.trim();

function runningLine({ counts, jobs, ready, nodes }: RunStatus): string | undefined {
  if (jobs) {
    return Object.entries(jobs)
      .map(([name, job]) => `${name} ${stateWord(job.state)}`)
      .join(', ');
  }
  if (counts) return taskProgress(counts);
  return ready === false ? `Setting up ${nodes.join(', ')}` : undefined;
}

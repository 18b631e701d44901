import type { Run } from '../../client/api.js';
import type { RunStatus } from '../../client/types.js';
import { isAnimated, note, showLive } from '../terminal.js';
import { taskProgress } from './progress.js';
import { stateWord, waitingFor } from './words.js';

/** Keeps the user told until the run is done. Resolves to its last status. */
export async function showChanges(run: Run, signal: AbortSignal): Promise<RunStatus> {
  const show = statusDisplay();
  let last = run.snapshot;
  try {
    for await (last of run.watch({ signal })) show(last);
  } finally {
    showLive(undefined);
  }
  return last;
}

/** A live line on a terminal; elsewhere, a note for each new reason to wait. */
export function statusDisplay(): (status: RunStatus) => void {
  let earlier: RunStatus | undefined;
  return (status) => {
    if (earlier && status.attempt > earlier.attempt && !status.counts) note(`Attempt ${status.attempt}.`);
    if (status.stale && !earlier?.stale) note('Slurm does not answer; the state shown is the last known.');
    const news = (run?: RunStatus) => `${run?.state} ${run?.reason} ${Boolean(run?.estimatedStartAt)}`;
    const isWaiting = status.state === 'pending' || status.state === 'suspended';
    if (!isAnimated && isWaiting && status.reason && news(status) !== news(earlier)) note(waitingLine(status));
    showLive(status.done ? undefined : isWaiting ? waitingLine(status) : runningLine(status));
    earlier = status;
  };
}

const waitingLine = (status: RunStatus) =>
  `${status.state === 'pending' ? 'Queued' : 'Suspended'}. ${waitingFor(status)}`.trim();

function runningLine({ counts, jobs, ready, nodes }: RunStatus): string | undefined {
  if (jobs) {
    return Object.entries(jobs)
      .map(([name, job]) => `${name} ${stateWord(job.state)}`)
      .join(', ');
  }
  if (counts) return taskProgress(counts);
  return ready === false ? `Setting up ${nodes.join(', ')}` : undefined;
}

// Why a pipeline did not complete: which jobs failed, and which were cancelled because of them.
import { howItEnded, isMetBy, isPerTask } from './dependencies.js';
import { CANCELLED_OUTSIDE } from './endings.js';
import { readJournal } from './journal.js';
import type { RunStatus } from './types.js';
import type { RunView } from './view.js';

export interface PipelineJob {
  name: string;
  view: RunView;
  status: RunStatus;
}

/** One sentence for each job that is a cause. `jobs` are in order, each after those that it needs. */
export function pipelineReason(jobs: readonly PipelineJob[]): string | null {
  const causes = new Map<PipelineJob, PipelineJob>();
  for (const job of jobs) {
    const blocker = findBlocker(job, jobs);
    if (blocker) causes.set(job, causes.get(blocker) ?? blocker);
  }
  const sentences = jobs.flatMap((job) => {
    const cancelled = jobs.filter((other) => causes.get(other) === job);
    if (cancelled.length > 0) return `${describeEnd(job)}, so ${describeCancelled(cancelled)}.`;
    const hasFailed = job.status.done && job.status.state !== 'completed';
    return hasFailed && !causes.has(job) ? `${describeEnd(job)}.` : [];
  });
  return sentences.join(' ') || null;
}

/** The job whose ending kept this one, or some of its tasks, from starting. */
function findBlocker({ view, status }: PipelineJob, jobs: readonly PipelineJob[]): PipelineJob | undefined {
  if (!status.done || readJournal(view.evidence).cancelOf(view.submissionNumber)) return undefined;
  if (status.reason === CANCELLED_OUTSIDE.reason) return undefined;
  const { completed = 0, cancelled = 0 } = status.counts ?? {};
  const lostOnlyToCancels = cancelled > 0 && completed + cancelled === countTasks(status);
  for (const { id, on } of view.submission.needs) {
    const needed = jobs.find((job) => job.status.id === id);
    if (!needed?.status.done || isMetBy(on, needed.status.state)) continue;
    if (isPerTask(on) ? lostOnlyToCancels : status.state === 'cancelled' && !status.startedAt) return needed;
  }
  return undefined;
}

function describeEnd({ name, status }: PipelineJob): string {
  const sentence = `\`${name}\` ${howItEnded(status.state)}`;
  if (status.reason === CANCELLED_OUTSIDE.reason) return `${sentence} outside sortie`;
  if (status.state !== 'failed') return sentence;
  if (!status.counts) return `${sentence} (exit code ${status.exitCode})`;
  const total = countTasks(status);
  return `${sentence} (${total - (status.counts.completed ?? 0)} of ${total} tasks)`;
}

function describeCancelled(jobs: readonly PipelineJob[]): string {
  const subjects = jobs.map(({ name, status }) => {
    if (status.state === 'cancelled') return { text: `\`${name}\``, count: 1 };
    const count = status.counts?.cancelled ?? 0;
    return { text: `${count} of ${countTasks(status)} tasks of \`${name}\``, count };
  });
  const texts = subjects.map(({ text }) => text);
  const list = texts.length > 1 ? `${texts.slice(0, -1).join(', ')} and ${texts.at(-1)}` : texts[0];
  return `${list} ${subjects.length === 1 && subjects[0]?.count === 1 ? 'was' : 'were'} cancelled`;
}

const countTasks = ({ counts = {} }: RunStatus): number => Object.values(counts).reduce((sum, count) => sum + count, 0);

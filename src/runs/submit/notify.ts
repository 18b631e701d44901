// `notify` belongs to the top run of a request: a job, a sweep or a pipeline. A retry or an extension keeps it.
import type { RunDraft } from './drafts.js';

/** Gives the first of the drafts its notifier, if it is to have one. */
export function addNotifier(drafts: RunDraft[]): void {
  const [top] = drafts;
  if (!top) return;
  const { mail, run } = top.job.notify ?? {};
  const earlier = top.submissionNumber > 1 ? top.frozen.notifier : undefined;
  const isWanted = Boolean(earlier ?? mail ?? run);
  const hasText = Boolean(run ?? earlier?.hasText);
  top.frozen = { ...top.frozen, notifier: isWanted ? { mail: mail ?? earlier?.mail, hasText } : undefined };
  if (!isWanted) return;
  top.notifier = {
    text: run ?? (earlier ? undefined : ''),
    // The run's own copy is deleted with its last job.
    secrets: hasText ? Object.assign({}, ...drafts.map(({ secrets }) => secrets)) : {},
    placedLike: drafts.find(({ header }) => !header.jobs)?.job ?? top.job,
  };
}

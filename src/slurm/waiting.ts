// How many jobs wait in each partition.
import { expandRanges } from './job-rows.js';

/** An array's pending tasks are one line, which spares the controller's answer. */
export const WAITING_COMMAND = ['squeue', '--all', '--noheader', '--states=PENDING', '--format=%P|%K'];

/** With `PrivateData=jobs`, squeue lists only the user's own. */
export function hidesOthersJobs(config: string): boolean {
  return /^PrivateData *= .*\bjobs\b/m.test(config);
}

/** By partition. A job that is offered to several counts in each. */
export function countWaiting(text: string): Map<string, number> {
  const counts = new Map<string, number>();
  for (const [, partitions = '', tasks = ''] of text.matchAll(/^([^|\s]+)\|([\d,:-]*)/gm)) {
    const jobs = expandRanges(tasks).length || 1;
    for (const name of partitions.split(',')) counts.set(name, (counts.get(name) ?? 0) + jobs);
  }
  return counts;
}

// A run's stored description, as a job that means the same today: its tasks and its links are those that it really had.
import { relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { sweepOf } from '../../plan/task-table.js';
import { compressRanges } from '../../slurm/job-rows.js';
import { WHOLE_RUN_KEYS, withoutKeys } from '../../spec/resolve/merge.js';
import { expandSweep } from '../../spec/resolve/sweep.js';
import type { After, Job } from '../../spec/types.js';
import { mapValues } from '../../spec/validation/plain-data.js';
import { objectOrigin, SourceLocation } from '../../spec/validation/source-location.js';
import { tableOfRun } from '../../state/tasks.js';
import { type Part, type Provenance, SWEEP_KEYS, type Version } from './versions.js';

/** These belong to the one run, and a repetition does not inherit them. */
const OWN_KEYS = ['cluster', 'key', 'note', 'keep'];

/** One job, or a pipeline. `settingsOf` gives the job of each part. */
export async function wholeJob(
  { services, header, parts }: Provenance,
  settingsOf: (part: Part) => Promise<Job>,
): Promise<Job> {
  const experiment = services.reader.status(header.id).experiment ?? undefined;
  const labels = { name: header.name, ...(experiment && { experiment }) };
  const jobs = await Promise.all(parts.map(async (part) => withoutKeys(await settingsOf(part), ['experiment'])));
  if (!header.jobs) return { ...labels, ...jobs[0] };
  const entries = parts.map(({ job }, at) => [job, withoutKeys(jobs[at] as Job, WHOLE_RUN_KEYS)]);
  return { ...labels, jobs: Object.fromEntries(entries) };
}

/**
 * The version's job, for these tasks. Of its dependencies it keeps the order within its pipeline, and those that pair
 * its tasks with a linked sweep's.
 */
export async function settingsOf(
  { header }: Provenance,
  part: Part,
  { frozen }: Version = part.newest,
  tasks = part.tasks,
): Promise<Job> {
  const siblings = new Map(Object.entries(header.jobs ?? {}).map(([name, id]) => [id, name]));
  const job = withoutKeys(frozen.job, [...OWN_KEYS, 'after']);
  const linkedRun = (path: string) => /^(?:run|task|named):([^/]+)/.exec(frozen.links[path] ?? '')?.[1];
  const isSibling = (ref: string) => Object.hasOwn(header.jobs ?? {}, ref);

  // A name stands for the newest run that has it, which may be another one by now.
  const links = mapValues(job.links ?? {}, (link, path) => {
    if (typeof link === 'string' || isSibling(link.run)) return link;
    const id = linkedRun(path);
    return id ? { ...link, run: siblings.get(id) ?? id } : (frozen.links[path]?.replace(/^path:/, '') ?? link);
  });
  const paired = Object.keys(links).filter((path) => frozen.links[path]?.startsWith('task:'));
  const partners = new Set(paired.flatMap((path) => linkedRun(path) ?? []).filter((id) => !siblings.has(id)));
  const after: After[] = [
    ...(part.view.evidence.submissions.get(1)?.needs ?? []).flatMap(({ id, on }) => {
      const ref = siblings.get(id);
      return ref ? { ref, on } : [];
    }),
    ...[...partners].map((ref) => ({ ref, on: 'each' as const })),
  ];
  const related = { ...job, ...(job.links && { links }), ...(after.length > 0 && { after }) };
  return tasks ? withTasks(related, part, tasks) : related;
}

/** A grid stays a grid if it gives exactly these tasks, so that a flag can change one axis. Otherwise they become rows. */
async function withTasks(job: Job, { view }: Part, tasks: readonly number[]): Promise<Job> {
  if (job.script?.array !== undefined) return { ...job, script: { ...job.script, array: compressRanges(tasks) } };
  const table = tableOfRun(view);
  if (typeof job.sweep === 'object') {
    const expanded = await expandSweep(job, new SourceLocation(objectOrigin('invalid_job'))).catch(() => undefined);
    const { names, rows } = sweepOf(table, tasks);
    if (isDeepStrictEqual([expanded?.names, expanded?.rows], [names, rows])) return job;
  }
  return { ...withoutKeys(job, SWEEP_KEYS), sweep: tasks.map((task) => table.rows.get(task) ?? {}) };
}

/** The project's folder on the machine that submitted the job, and the folder within it where the job starts. */
export function projectOf({ workdir }: Job): { root?: string; start?: string } {
  if (typeof workdir === 'string') return { root: workdir };
  return workdir ? { root: workdir.local, start: workdir.start || undefined } : {};
}

/** Where a file of the submitting machine is in the run's folder. Undefined if it is outside all that was shipped. */
export function shippedPathOf(job: Job, local: string): string | undefined {
  const sources = [...Object.entries(job.files ?? {}), ['', projectOf(job).root]];
  for (const [path, source] of sources) {
    const inner = source === undefined ? '..' : relative(source, local);
    if (!/^\.\.(\/|$)/.test(inner)) return [path, inner].filter(Boolean).join('/');
  }
  return undefined;
}

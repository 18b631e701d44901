// Which code and settings made each part of a run. A retry or an extension can give some tasks others than the rest.
import { SortieError } from '../../core/errors.js';
import type { FrozenCode, FrozenJob, RunHeader, Submission } from '../../plan/records.js';
import { compressRanges } from '../../slurm/job-rows.js';
import { withoutKeys } from '../../spec/resolve/merge.js';
import { frozenJobOf } from '../../state/evidence.js';
import { submissionOfCode } from '../../state/task-code.js';
import { hasAllValues } from '../../state/tasks.js';
import type { RunView } from '../../state/view.js';
import { isSlurmId } from '../reader.js';
import { requireTasks } from '../refs.js';
import { resolveTasks } from '../task-refs.js';
import type { TaskRefs } from '../types.js';
import type { ProvenanceServices, StoredCode } from './code-reader.js';

/** A longer list of tasks makes no name for a folder. */
const LONGEST_RANGES = 60;

/** A run, or some of its tasks. */
export interface RunRef {
  services: ProvenanceServices;
  id: string;
  task?: TaskRefs;
}

/** The code and the settings that a job, or some tasks of a sweep, last ran with. */
export interface Version extends StoredCode {
  code: FrozenCode;
  frozen: FrozenJob;
  git: Submission['git'];
  /** The last submission that had them. */
  submission: number;
  /** Its name in the pipeline, if a whole pipeline was asked for. */
  job?: string;
  tasks?: number[];
}

/** A run that has a Slurm job of its own: a job, a sweep, or one of these in a pipeline. */
export interface Part {
  view: RunView;
  job?: string;
  /** Oldest first. */
  versions: Version[];
  newest: Version;
  /** Of a sweep: those that were asked for. */
  tasks?: number[];
  /** False if it worked in a folder on the cluster, and no code was synced there. */
  isFrozen: boolean;
}

export interface Provenance {
  services: ProvenanceServices;
  view: RunView;
  header: RunHeader;
  parts: Part[];
}

/** Fails unless some of the run's code is frozen. */
export async function readProvenance({ services, id, task }: RunRef, signal?: AbortSignal): Promise<Provenance> {
  const { reader, note } = services;
  if (!isSlurmId(id)) await reader.inspect([id], 'detail', signal);
  const view = reader.view(id);
  const { header } = view.evidence;
  if (!header || view.parts.length < Object.keys(header.jobs ?? {}).length) throw damagedError(id);
  const tasks = task === undefined ? undefined : await resolveTasks(reader, id, task, { wasJustRead: true });
  const parts = header.jobs
    ? view.parts.map(([job, part]) => partOf(services, part, { job }))
    : [partOf(services, view, { tasks })];

  const unfrozen = parts.filter(({ isFrozen }) => !isFrozen);
  if (unfrozen.length === parts.length) throw notFrozenError(parts[0] as Part, id);
  for (const part of unfrozen) note(notFrozenError(part, `The job ${part.job}`).message);
  for (const { view: part } of parts.filter(({ isFrozen, view }) => isFrozen && view.evidence.header?.remote)) {
    note(`${part.evidence.id} ran in ${part.evidence.header?.remote}. Only what it synced there was frozen.`);
  }
  if (header.kind === 'allocation') note(`${id} keeps its code as it was at \`sortie up\`, without later edits.`);
  for (const part of parts.filter(hadOtherCode)) {
    note(`${part.job ?? id} was retried with other code. This is the code of its last attempt.`);
  }
  return { services, view, header, parts };
}

function partOf(services: ProvenanceServices, view: RunView, { job, tasks }: Pick<Part, 'job' | 'tasks'>): Part {
  const { evidence } = view;
  if (view.damage || !hasAllValues(view)) throw damagedError(evidence.id);
  const isSweep = evidence.header?.kind === 'sweep';
  const units = tasks ? requireTasks(view, tasks) : view.units;
  const submissions = units.map((unit) => submissionOfCode(view, unit));
  const numbers = [...new Set(submissions)].sort((a, b) => a - b);
  const versions = new Map<string, Version>();
  for (const submission of numbers) {
    const frozen = frozenJobOf(evidence, submission);
    if (!frozen) throw damagedError(evidence.id);
    const key = JSON.stringify([frozen.code.id, withoutKeys(frozen.job, SWEEP_KEYS)]);
    const own = units.filter((_, at) => submissions[at] === submission).map((unit) => unit.task);
    const all = isSweep ? [...(versions.get(key)?.tasks ?? []), ...own].sort((a, b) => a - b) : undefined;
    const { git } = evidence.submissions.get(submission) ?? {};
    versions.delete(key);
    versions.set(key, { services, run: evidence.id, code: frozen.code, frozen, git, submission, job, tasks: all });
  }
  const list = [...versions.values()];
  return {
    view,
    job,
    versions: list,
    newest: list.at(-1) as Version,
    tasks: isSweep ? units.map((unit) => unit.task) : undefined,
    isFrozen: evidence.header?.remote === undefined || list.every(({ code }) => code.packs.length > 0),
  };
}

/** An extension changes these for the whole sweep. Each task's own values are stored apart. */
export const SWEEP_KEYS = ['sweep', 'samples', 'sampleSeed'];

function hadOtherCode({ view: { evidence }, tasks, newest }: Part): boolean {
  const differs = (number: number) => frozenJobOf(evidence, number)?.code.id !== newest.code.id;
  return !tasks && [...evidence.submissions.keys()].some(differs);
}

export const frozenVersionsOf = ({ parts }: Provenance): Version[] =>
  parts.flatMap(({ isFrozen, versions }) => (isFrozen ? versions : []));

/** Such as `tasks 0-2 of train at commit 3f2a9c41d0`. */
export function describeVersion({ run, job = run, tasks, git }: Version): string {
  const part = tasks ? `${describeTaskNumbers(tasks)} of ${job}` : job;
  if (!git?.commit) return part;
  return `${part} at commit ${git.commit.slice(0, 10)}${git.dirty ? ' with uncommitted changes' : ''}`;
}

export const describeTaskNumbers = (tasks: readonly number[]): string =>
  `${tasks.length === 1 ? 'task' : 'tasks'} ${compressRanges(tasks)}`;

/** Where a version goes if the run has several: `JOB`, `tasks-0-2` or `JOB/tasks-0-2`. */
export function folderOfVersion({ versions }: Part, { job, tasks = [], submission }: Version): string {
  const ranges = compressRanges(tasks);
  const ofTasks = ranges.length > LONGEST_RANGES ? `submission-${submission}` : `tasks-${ranges}`;
  return [job, versions.length > 1 && ofTasks].filter(Boolean).join('/');
}

export const notFrozenError = ({ view: { evidence } }: Part, subject: string) =>
  new SortieError(
    'usage',
    `${subject} ran in place, in ${evidence.header?.remote} on the cluster, so its code was not frozen.`,
    { hint: `\`sortie status ${evidence.id} --json\` shows its command and settings.` },
  );

const damagedError = (id: string) =>
  new SortieError('conflict', `The record of what ${id} ran is damaged, perhaps by a purge of old files.`, {
    hint: `\`sortie pull ${id}\` fetches the files that it still has.`,
  });

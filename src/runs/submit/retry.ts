// A retry by hand: which jobs and tasks run again.
import { SortieError } from '../../core/errors.js';
import { currentFolder } from '../../core/this-machine.js';
import { compressRanges } from '../../slurm/job-rows.js';
import type { Job } from '../../spec/types.js';
import type { RunView } from '../../state/view.js';
import { requireTasks } from '../refs.js';
import { resolveTasks } from '../task-refs.js';
import type { RetryOptions } from '../types.js';
import { lastFrozenJob, type Rerun, readWithPipeline, refuseDamaged, withDependents } from './reruns.js';
import { type ResubmitServices, resubmit } from './resubmit.js';

const FIXED_KEYS = [
  'name',
  'cluster',
  'sweep',
  'samples',
  'sampleSeed',
  'taskId',
  'jobs',
  'key',
  'experiment',
  'note',
  'workdir',
  'folder',
] as const;

const FIXED_KEY_HINTS: Record<string, string> = {
  sweep: '`sortie extend` adds tasks to a sweep.',
  experiment: '`sortie label` changes it.',
  note: '`sortie label` changes it.',
};

export async function retryRun(services: ResubmitServices, id: string, options: RetryOptions): Promise<void> {
  const { reader } = services;
  const { task, file, signal } = options;
  const words = options.words?.length ? options.words : undefined;
  refuseFixedKeys(options.changes);
  const { asked, pipeline } = await readWithPipeline(reader, id, signal);
  const changes = options.sbatchArgs?.length ? await withSbatchChanges(services, asked, options) : options.changes;
  if (words) checkWords(asked, words, options, `sortie retry ${id}`);
  let reruns: Rerun[];
  if (task === undefined) {
    checkRetriable(asked);
    const views = pipeline ? jobsToRetry(pipeline, asked) : [asked];
    reruns = views.map((view) => {
      const isAsked = view === asked || asked === pipeline;
      return { view, tasks: incompleteTasks(view), ...(isAsked && { changes, words }) };
    });
  } else {
    refuseDamaged(asked, 'retried');
    const tasks = await resolveTasks(reader, id, task, { wasJustRead: true });
    checkTasksHaveEnded(asked, tasks);
    const rerun = { view: asked, tasks, changes, words };
    reruns = pipeline ? withDependents(pipeline, [rerun]) : [rerun];
  }
  for (const view of [pipeline ?? asked, ...reruns.map(({ view }) => view)]) refuseDamaged(view, 'retried');
  await resubmit(
    services,
    { pipeline, reruns, isExtension: false },
    { ...options, sync: options.sync || file !== undefined },
  );
}

async function withSbatchChanges({ note }: ResubmitServices, view: RunView, options: RetryOptions): Promise<Job> {
  const { changes = {}, sbatchArgs = [], cwd = currentFolder() } = options;
  const { withSbatchArgs } = await import('../../spec/formats/sbatch-args.js');
  refuseDamaged(view, 'retried');
  const { job, hasArray } = withSbatchArgs(changes, lastFrozenJob(view).job, sbatchArgs, { cwd, onNote: note });
  refuseFixedKeys(job);
  if (job.script === changes.script) return job;
  throw new SortieError(
    'usage',
    `A retry is the same run, so it keeps its ${hasArray ? 'array' : 'input and output files'}.`,
    {
      hint: hasArray ? 'To run some tasks again, name them with --task.' : 'Submit a new run instead.',
    },
  );
}

function refuseFixedKeys(changes: Job | undefined): void {
  const key = FIXED_KEYS.find((each) => changes?.[each] !== undefined);
  if (!key) return;
  throw new SortieError('usage', `A retry is the same run, so it cannot change ${key}.`, {
    hint: FIXED_KEY_HINTS[key] ?? 'Submit a new run instead.',
  });
}

/** For words that replace the run's command. `usage` is how the caller's own command starts. */
export function checkWords(
  view: RunView,
  words: readonly string[],
  { file, changes }: RetryOptions,
  usage: string,
): void {
  const { id, header } = view.evidence;
  const refusal = (message: string, hint: string) => new SortieError('usage', message, { hint });
  if (file !== undefined || changes?.run || changes?.script) {
    throw refusal('The words after -- replace the command, and so does a file or `run`.', 'Give only one of them.');
  }
  if (!words[0] || words[0].startsWith('-')) {
    throw refusal(
      `The words after -- replace the whole command, and ${JSON.stringify(words[0])} is not a program.`,
      `Write it all, as in: ${usage} -- python train.py --epochs 3`,
    );
  }
  if (header?.jobs) {
    const ids = Object.values(header.jobs).join(', ');
    throw refusal(`${id} is a pipeline, whose jobs each have a command.`, `Name one of them: ${ids}.`);
  }
  refuseDamaged(view, 'retried');
  const { groups, run } = lastFrozenJob(view).job;
  if (groups && !run) {
    throw refusal(
      `Only the groups of ${id} have commands.`,
      'Change them in the job file, and run that or retry with --sync.',
    );
  }
}

function checkRetriable({ evidence: { id, header }, done, state, units }: RunView): void {
  if (header?.kind === 'allocation') {
    throw new SortieError('usage', `${id} is an allocation.`, { hint: `Hold nodes again: sortie up ${header.name}` });
  }
  if (!done) {
    throw new SortieError('conflict', `${id} has not ended.`, { hint: `Wait for it, or: sortie cancel ${id}` });
  }
  if (state === 'completed' && header?.kind !== 'job') {
    const ended = units.some(({ pruned }) => pruned) ? 'completed or was pruned' : 'completed';
    throw new SortieError('conflict', `All of ${id} ${ended}, so there is nothing to retry.`, {
      hint: header?.jobs ? 'Submit a new run to do it again.' : 'To run some tasks again, name them with --task.',
    });
  }
}

function checkTasksHaveEnded(view: RunView, tasks: readonly number[]): void {
  const live = requireTasks(view, tasks).filter(({ done }) => !done);
  if (live.length === 0) return;
  const { id } = view.evidence;
  const numbers = compressRanges(live.map(({ task }) => task));
  const subject = live.length === 1 ? `Task ${numbers} of ${id} has` : `Tasks ${numbers} of ${id} have`;
  throw new SortieError('conflict', `${subject} not ended.`, {
    hint: `Wait, or: sortie cancel ${id} --task ${numbers}`,
  });
}

function incompleteTasks({ evidence, units }: RunView): number[] | undefined {
  if (evidence.header?.kind !== 'sweep') return undefined;
  return units.filter(({ state, pruned }) => state !== 'completed' && !pruned).map(({ task }) => task);
}

/** For a whole pipeline, every job that did not complete. For one job, that job and those after it that did not. */
function jobsToRetry(pipeline: RunView, asked: RunView): RunView[] {
  const chosen: RunView[] = [];
  for (const [, part] of pipeline.parts) {
    const neededIds = [...part.evidence.submissions.values()].flatMap(({ needs }) => needs.map(({ id }) => id));
    const followsChosen = chosen.some(({ evidence }) => neededIds.includes(evidence.id));
    const isIncomplete = part.done && part.state !== 'completed';
    if (part === asked || (isIncomplete && (asked === pipeline || followsChosen))) chosen.push(part);
  }
  return chosen;
}

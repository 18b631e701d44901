// From what a user writes for tasks, such as `3,7-9,s12`, to their numbers.
import { attempt } from '../core/batch.js';
import { SortieError } from '../core/errors.js';
import { didYouMean } from '../spec/suggest.js';
import { MAX_TASKS } from '../spec/validation/task-count.js';
import { taskIdsOf } from '../state/tasks.js';
import { isSlurmId, type RunReader } from './reader.js';
import { tasksOfPipelineError } from './refs.js';
import type { TaskRef, TaskRefs } from './types.js';

const RANGE = /^(\d{1,15})(?:-(\d{1,15}))?$/;
const EXAMPLE_IDS = 3;

/** What a sweep's tasks can be called. */
interface TaskNames {
  run: string;
  /** Empty if the tasks have no ids. */
  tasksById: ReadonlyMap<string, number>;
}

/** Sorted, and each once. Whether the run has a task of each number is for the caller to check. */
export async function resolveTasks(
  reader: RunReader,
  run: string,
  refs: TaskRefs,
  { wasJustRead = false, signal }: { wasJustRead?: boolean; signal?: AbortSignal } = {},
): Promise<number[]> {
  const list = [refs].flat();
  const mayNameIds = !isSlurmId(run) && list.some((ref) => typeof ref === 'string');
  const header = reader.knowledge.evidenceOf(run)?.header;
  if (header?.jobs) throw tasksOfPipelineError(reader.view(run));
  // Another client may have added tasks.
  if (mayNameIds && !wasJustRead && (!header || header.taskId)) await reader.inspect([run], 'detail', signal);
  const ids = mayNameIds ? taskIdsOf(reader.view(run).evidence) : new Map<number, string>();
  return parseTaskRefs(list, { run, tasksById: new Map([...ids].map(([task, id]) => [id.normalize('NFC'), task])) });
}

/** For a call that is about one task. */
export async function resolveTask(reader: RunReader, run: string, ref: TaskRef, signal?: AbortSignal): Promise<number> {
  const [task, other] = await resolveTasks(reader, run, ref, { signal });
  if (other === undefined) return task as number;
  throw new SortieError('usage', `This takes one task, and ${ref} names several.`, { hint: 'Ask for each by itself.' });
}

export function parseTaskRefs(refs: readonly TaskRef[], names: TaskNames): number[] {
  if (refs.length === 0) {
    throw new SortieError('usage', 'The list of tasks is empty.', { hint: 'Leave it out to mean the whole run.' });
  }
  const numbers = new Set(names.tasksById.values());
  const tasks = refs.flatMap((ref) =>
    typeof ref === 'string' ? ref.split(',').flatMap((word) => parseWord(word.trim(), names, numbers)) : ref,
  );
  return [...new Set(tasks)].sort((a, b) => a - b);
}

function parseWord(word: string, names: TaskNames, numbers: ReadonlySet<number>): number[] {
  const isId = names.tasksById.has(word.normalize('NFC'));
  const [, kind, text = word] = (isId ? undefined : /^(id|index):(.*)$/s.exec(word)) ?? [];
  const byId = kind === 'index' ? undefined : tasksWithIds(text, names);
  if (!byId) {
    const range = kind === 'id' ? undefined : parseRange(text);
    if (range) return range;
    throw unknownTaskError(text, names);
  }
  const byNumber = kind === 'id' ? undefined : plainRange(text);
  if (!byNumber?.every((task) => numbers.has(task)) || byNumber.join() === byId.toSorted((a, b) => a - b).join())
    return byId;
  const message = `--task: ${names.run} has numbers as ids, and ${word} means other tasks by id than by number.`;
  throw new SortieError('ambiguous', message, { hint: `Write id:${word} or index:${word}.` });
}

/** The task with this id or, where ids are numbers, the tasks of a range of them. */
function tasksWithIds(text: string, { tasksById }: TaskNames): number[] | undefined {
  const task = tasksById.get(text.normalize('NFC'));
  if (task !== undefined) return [task];
  const ids = plainRange(text)?.map(String);
  return ids?.every((id) => tasksById.has(id)) ? ids.map((id) => tasksById.get(id) as number) : undefined;
}

/** Undefined for text that nobody would write for numbers, such as 007 or 2024-01. */
function plainRange(text: string): number[] | undefined {
  const range = /(^|-)0\d/.test(text) ? undefined : attempt(() => parseRange(text));
  return range instanceof Error ? undefined : range;
}

function parseRange(text: string): number[] | undefined {
  const refuse = (why: string) =>
    new SortieError('usage', `--task: ${JSON.stringify(text)} ${why}.`, { hint: 'Write a range like --task 7-9.' });
  const [, from, to = from] = RANGE.exec(text) ?? [];
  if (from === undefined) return undefined;
  const [first, last] = [Number(from), Number(to)];
  if (last < first) throw refuse('counts backwards');
  if (last - first >= MAX_TASKS) throw refuse('has more tasks than any sweep');
  return Array.from({ length: last - first + 1 }, (_, at) => first + at);
}

function unknownTaskError(word: string, { run, tasksById }: TaskNames): SortieError {
  const shown = JSON.stringify(word);
  if (tasksById.size === 0) {
    return new SortieError('usage', `--task: ${shown} is not a number or a range, and ${run} has no task ids.`, {
      hint: 'Write numbers and ranges, like --task 3,7-9. Only a sweep with taskId has ids.',
    });
  }
  const examples = [...tasksById.keys()].slice(0, EXAMPLE_IDS).join(', ');
  return new SortieError('usage', `--task: ${run} has no task with the id ${shown}.`, {
    hint: didYouMean(word, tasksById.keys()) ?? `Its ids start with ${examples}. \`sortie results ${run}\` lists all.`,
  });
}

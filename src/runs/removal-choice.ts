// Which runs a `remove` means: those that it names, or those that pass its filter.
import { SortieError } from '../core/errors.js';
import { didYouMean } from '../spec/suggest.js';
import { parseDuration } from '../spec/units.js';
import { labelsOf } from '../state/labels.js';
import { withParts } from '../state/run-state.js';
import { LIVE_STATES, RUN_STATES } from '../state/run-states.js';
import type { RunView } from '../state/view.js';
import type { RunReader } from './reader.js';
import { findRuns } from './refs.js';
import type { RunFilter } from './types.js';

const FILTER_KEYS = ['olderThan', 'state', 'experiment', 'among'] as const;

interface Purpose {
  /** Only files are to go, and the runs stay. */
  isForFiles: boolean;
  signal?: AbortSignal;
}

export async function findNamedRuns(
  reader: RunReader,
  refs: readonly string[],
  { isForFiles }: Purpose,
): Promise<RunView[]> {
  const named = (await findRuns(reader, refs, 'brief')).map((found) => {
    if (found instanceof Error) throw found;
    const { id, task } = found;
    const view = reader.view(id);
    if (task !== undefined) {
      const what = isForFiles ? `The files of one task of ${id}` : `One task of ${id}`;
      throw new SortieError('usage', `${what} cannot be removed alone.`, {
        hint: isForFiles ? `Name the whole sweep: ${id}` : `Remove the whole sweep: sortie rm ${id}`,
      });
    }
    if (!view.done) {
      throw new SortieError('conflict', `${id} has not ended.`, { hint: `Cancel it first: sortie cancel ${id}` });
    }
    if (isForFiles) refuseUsersFolder(view);
    return view;
  });
  if (isForFiles) return [...new Set(named)];
  await reader.inspectUnseen(named.flatMap(({ evidence }) => evidence.header?.pipeline ?? []));
  return [...new Set(named)].filter(({ evidence: { id } }) => {
    const pipeline = reader.pipelineOf(id);
    if (!pipeline || named.some(({ evidence }) => evidence.id === pipeline)) return !pipeline;
    throw new SortieError('conflict', `${id} is part of the pipeline ${pipeline}.`, {
      hint: `Remove the whole pipeline: sortie rm ${pipeline}`,
    });
  });
}

function refuseUsersFolder({ evidence, parts }: RunView): void {
  const workers = parts.length > 0 ? parts.map(([, part]) => part.evidence) : [evidence];
  const folders = workers.map(({ header }) => header?.remote);
  if (!folders.every(Boolean)) return;
  throw new SortieError(
    'usage',
    `${evidence.id} worked in ${folders[0]}, and sortie deletes nothing in your folders.`,
    {
      hint: 'Delete the files there yourself.',
    },
  );
}

export async function findMatchingRuns(
  { reader, note }: { reader: RunReader; note(text: string): void },
  filter: RunFilter,
  { isForFiles, signal }: Purpose,
): Promise<RunView[]> {
  checkFilter(filter, isForFiles);
  const seconds = filter.olderThan === undefined ? 0 : parseDuration(filter.olderThan);
  const among = filter.among && new Set([filter.among].flat());
  const allows = (wanted: string | readonly string[] | undefined, value: string | null) =>
    wanted === undefined || [wanted].flat().some((each) => each === value);
  const matching = (await listViews(reader, 'all', signal)).filter(
    (view) =>
      !reader.pipelineOf(view.evidence.id) &&
      (among?.has(view.evidence.id) ?? true) &&
      allows(filter.state, view.state) &&
      allows(filter.experiment, labelsOf(view.evidence).experiment) &&
      withParts(view).every((part) => isOlderThan(part, seconds)),
  );
  const ended = matching.filter(({ done }) => done);
  const removable = ended.filter((view) => !withParts(view).some(({ evidence }) => labelsOf(evidence).keep));
  const noteLeft = (count: number, why: string) =>
    count > 0 && note(`Leaving ${count} ${count === 1 ? 'run' : 'runs'} ${why}.`);
  if (filter.experiment !== undefined) noteLeft(matching.length - ended.length, 'still live');
  noteLeft(ended.length - removable.length, 'labelled --keep');
  return removable;
}

/** A filter that is mistyped or empty must not come to mean every run. */
function checkFilter(filter: RunFilter, isForFiles: boolean): void {
  const refuse = (message: string, hint: string) => new SortieError('usage', message, { hint });
  const unknown = Object.keys(filter).find((key) => !FILTER_KEYS.some((each) => each === key));
  if (unknown !== undefined) {
    const hint = didYouMean(unknown, FILTER_KEYS) ?? `It may have ${FILTER_KEYS.join(', ')}.`;
    throw refuse(`A filter of runs has no field ${JSON.stringify(unknown)}.`, hint);
  }
  const nullKey = FILTER_KEYS.find((key) => filter[key] === null);
  if (nullKey) throw refuse(`The filter's ${nullKey} is null.`, 'Give it a value, or leave it out.');
  if (!isForFiles && FILTER_KEYS.every((key) => filter[key] === undefined)) {
    throw refuse('The filter is empty.', "To delete every run that has ended, give olderThan: '0s'.");
  }
  const endStates = RUN_STATES.filter((state) => !LIVE_STATES.includes(state));
  const wrong = [filter.state ?? []].flat().find((state) => !endStates.includes(state));
  if (wrong !== undefined) {
    const message = `Only runs that have ended are deleted, and none ends as ${JSON.stringify(wrong)}.`;
    throw refuse(message, `Cancel live runs first. A run ends as one of ${endStates.join(', ')}.`);
  }
}

/** A node's clock may be wrong, so the times in a job's own records are left out. The agent goes by its files' times. */
function isOlderThan({ evidence, submission, units }: RunView, seconds: number): boolean {
  if (seconds === 0) return true;
  const ends = units.flatMap(({ record, endedAt }) => (record?.exit ? [] : (endedAt ?? [])));
  return [submission.time, ...ends].every((time) => evidence.now - time >= seconds);
}

export async function listViews(
  reader: RunReader,
  selection: 'live' | 'all',
  signal?: AbortSignal,
): Promise<RunView[]> {
  const { runs } = await reader.list({ selection }, { signal });
  return [...runs.keys()].flatMap((id) => reader.knowledge.stateOf(id) ?? []);
}

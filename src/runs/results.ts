import { digest } from '../plan/ids.js';
import { operations } from '../protocol/operations.js';
import { runFileNames, unitPrefix } from '../protocol/store.js';
import { commandOf } from '../spec/job-command.js';
import { mapValues } from '../spec/validation/plain-data.js';
import { frozenJobOf, taskNumber } from '../state/evidence.js';
import { dueFreshStart } from '../state/submissions.js';
import { commitFields, submissionThatRan } from '../state/task-code.js';
import type { ResultRow } from '../state/types.js';
import type { RunView, Unit } from '../state/view.js';
import type { Agent } from '../transport/agent.js';
import { callRepeatedly } from '../transport/differences.js';
import { tasksOf } from './details.js';
import type { RunReader } from './reader.js';

/** A row for each task, or one for a run without tasks. A pipeline gives those of all its jobs. */
export async function readResults(
  { agent, reader }: { agent: Agent; reader: RunReader },
  id: string,
  signal?: AbortSignal,
): Promise<ResultRow[]> {
  await reader.inspect([id], 'detail', signal);
  const whole = reader.view(id);
  const views = whole.parts.length > 0 ? whole.parts.map(([, part]) => part) : [whole];
  const tables = views.map(async (view) => {
    const run = view.evidence.id;
    const texts = resultTexts(await callRepeatedly(agent, operations.results, { run }, { signal }));
    // What such a task has written was for its earlier values.
    const outdated = new Set(dueFreshStart(view, view.units));
    const ranIn = view.units.map((unit) =>
      outdated.has(unit) ? unit.submissionNumber : submissionThatRan(view, unit),
    );
    const fieldsBySubmission = fieldsOfSubmissions(view, new Set(ranIn));
    return tasksOf(view, reader.clusterInfo).map(({ index, id, pruned, params, state, usage }, at): ResultRow => {
      const unit = view.units[at] as Unit;
      const key = unit.isPacked
        ? packedKey(unit.submissionNumber, index, unit.attempt)
        : unitPrefix(taskNumber(index)) + runFileNames.result;
      const result = parseResult(outdated.has(unit) ? undefined : texts.get(key));
      const { startedAt, endedAt = view.evidence.now } = unit;
      const packedSeconds = unit.isPacked && startedAt ? Math.max(0, endedAt - startedAt) : null;
      const { params: recorded, ...code } = fieldsBySubmission.get(ranIn[at] as number) as SubmissionFields;
      return {
        index: taskNumber(index) ?? 0,
        ...(id !== null && { id }),
        ...(pruned && { pruned }),
        params: { ...recorded, ...params },
        state,
        ...result,
        run,
        elapsedSeconds: usage?.elapsedSeconds ?? packedSeconds,
        peakMemoryBytes: usage?.peakMemoryBytes || null,
        ...code,
      };
    });
  });
  return (await Promise.all(tables)).flat();
}

/** A pipeline's rows include those of its jobs, which must not count twice when both are named. */
export const withoutRepeatedTasks = (rows: readonly ResultRow[]): ResultRow[] => [
  ...new Map(rows.map((row) => [`${row.run} ${row.index}`, row])).values(),
];

type SubmissionFields = Pick<ResultRow, 'commit' | 'dirty' | 'codeVersion'> & { params?: ResultRow['params'] };

/** What all rows from one submission share, for each of these submissions. */
function fieldsOfSubmissions({ evidence }: RunView, numbers: ReadonlySet<number>): Map<number, SubmissionFields> {
  const submissions = [...numbers]
    .sort((a, b) => a - b)
    .map((number) => {
      const { code, job = {} } = frozenJobOf(evidence, number) ?? {};
      const git = evidence.submissions.get(number)?.git;
      return {
        number,
        git,
        params: mapValues(job.params ?? {}, String),
        version: digest(git?.commit, code?.id, commandOf(job)),
      };
    });
  const versions = [...new Set(submissions.map(({ version }) => version))];
  return new Map(
    submissions.map(({ number, git, params, version }) => [
      number,
      { params, ...commitFields(git), ...(versions.length > 1 && { codeVersion: versions.indexOf(version) + 1 }) },
    ]),
  );
}

const packedKey = (...submissionTaskAttempt: unknown[]) => submissionTaskAttempt.join(' ');

/** By path, or for a packed task by `packedKey`. Null for a result that is too large. */
function resultTexts(output: string): Map<string, string | null> {
  const texts = new Map<string, string | null>();
  for (const line of output.split('\n')) {
    const packed = /^\.\/workers\/(\d+)[^:]*:(\d+) (\d+) (?:large$|=(.*))/s.exec(line);
    if (packed) {
      texts.set(packedKey(...packed.slice(1, 4)), packed[4] ?? null);
    } else if (line.startsWith('#large ')) {
      texts.set(line.slice('#large '.length), null);
    } else if (line) {
      const colon = line.indexOf(':');
      const path = line.slice('./'.length, colon);
      texts.set(path, `${texts.get(path) ?? ''}${line.slice(colon + 1)}\n`);
    }
  }
  return texts;
}

function parseResult(text: string | null | undefined): Pick<ResultRow, 'result' | 'problem'> {
  if (text === undefined) return { result: null };
  if (text === null) return { result: null, problem: 'Its result is larger than 1 MB.' };
  try {
    // Python's json module writes NaN and Infinity, which JSON lacks, for a loss that diverged.
    const strict = text.replace(/"(?:[^"\\]|\\.)*"|NaN|-?Infinity/g, (token) =>
      token.startsWith('"') ? token : `"${token}"`,
    );
    const result = JSON.parse(strict.replace(/^\uFEFF/, ''));
    if (result && typeof result === 'object' && !Array.isArray(result)) return { result };
    return { result: null, problem: 'Its result is JSON, but not an object.' };
  } catch (error) {
    return { result: null, problem: `Its result is not valid JSON: ${(error as Error).message}` };
  }
}

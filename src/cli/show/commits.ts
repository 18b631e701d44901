// Which code made a run's results, in words.
import { compressRanges } from '../../slurm/job-rows.js';
import type { ResultRow, RunStatus, TaskStatus } from '../../state/types.js';
import { shortList } from './words.js';

export const SHORT_COMMIT_LENGTH = 10;
const MOST_RANGES = 8;

type Code = Pick<TaskStatus, 'commit' | 'dirty'>;

const describeCode = ({ commit, dirty }: Code): string =>
  commit ? commit.slice(0, SHORT_COMMIT_LENGTH) + (dirty ? ', with uncommitted changes' : '') : '';

/** `tasks 0-3,7` */
function describeIndices(tasks: readonly { index: number }[]): string {
  const ranges = compressRanges(tasks.map(({ index }) => index).sort((a, b) => a - b));
  return `${tasks.length === 1 ? 'task' : 'tasks'} ${shortList(ranges.split(','), MOST_RANGES)}`;
}

function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): [Key, Item[]][] {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)?.push(item);
  }
  return [...groups];
}

/** One line, or one for each commit if the tasks of a sweep or the jobs of a pipeline have several. */
export function describeCommits({ git, tasks = [], jobs = {} }: RunStatus): string[] {
  const parts = Object.entries(jobs).flatMap(([name, job]) => {
    const codes = new Set(job.tasks?.map(describeCode) ?? [describeCode(job.git ?? { commit: null })]);
    return [...codes].flatMap((code) => (code ? { name, code } : []));
  });
  const lines = [
    ...groupBy(tasks, describeCode).map(([code, some]) => ({ code, whose: describeIndices(some) })),
    ...groupBy(parts, ({ code }) => code).map(([code, some]) => ({
      code,
      whose: some.map(({ name }) => name).join(', '),
    })),
  ];
  if (lines.length > 1) return lines.map(({ code, whose }) => `${code || 'none'} (${whose})`);
  return [lines[0]?.code ?? describeCode(git ?? { commit: null })];
}

/** Warnings that these results were not all made by the same code. */
export function describeMixedCode(rows: readonly ResultRow[]): string[] {
  const mixedRows = rows.filter(({ codeVersion }) => codeVersion);
  const withinRuns = groupBy(mixedRows, ({ run }) => run).flatMap(([run, ofRun]) => {
    const versions = groupBy(ofRun, ({ codeVersion = 0 }) => codeVersion).sort(([a], [b]) => a - b);
    const described = versions.map(([version, tasks]) => {
      const code = describeCode(tasks[0] as ResultRow);
      return `${describeIndices(tasks)} ran version ${version}${code && ` (commit ${code})`}`;
    });
    return versions.length > 1 ? `The results of ${run} mix versions of its code: ${described.join('; ')}.` : [];
  });
  const commits = [...new Set(rows.flatMap(({ commit }) => commit?.slice(0, SHORT_COMMIT_LENGTH) ?? []))];
  if (withinRuns.length > 0 || commits.length < 2) return withinRuns;
  return [`These results mix ${commits.length} commits: ${shortList(commits, MOST_RANGES)}.`];
}

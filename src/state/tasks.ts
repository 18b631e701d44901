// The values and ids of a sweep's tasks. Only a detailed report has them.
import { parseParams } from '../plan/params.js';
import type { Submission } from '../plan/records.js';
import type { TaskTable } from '../plan/task-table.js';
import { runFileNames } from '../protocol/store.js';
import type { RunEvidence } from './evidence.js';
import type { RunView } from './view.js';

/** Each task's values, from the last submission that states them. */
export function paramsOf({ files, submissions }: RunEvidence): Map<number, Record<string, string>> {
  const later = [...submissions.keys()].sort((a, b) => a - b).map(runFileNames.laterParams);
  return parseParams([runFileNames.params, ...later].flatMap((name) => files.get(name) ?? []));
}

export function tableOfRun({ evidence, units }: RunView): TaskTable {
  const params = paramsOf(evidence);
  const tasks = evidence.header?.kind === 'sweep' ? units.map(({ task }) => task) : [];
  return { taskId: evidence.header?.taskId, rows: new Map(tasks.map((task) => [task, params.get(task) ?? {}])) };
}

/** By task number. Empty for a sweep without `taskId`. */
export function taskIdsOf(evidence: RunEvidence): Map<number, string> {
  const column = evidence.header?.taskId;
  if (column === undefined) return new Map();
  return new Map([...paramsOf(evidence)].map(([task, values]) => [task, values[column] as string]));
}

/** False if a purge has taken a task's values, or those that have replaced them. */
export function hasAllValues({ evidence, units }: RunView): boolean {
  if (evidence.header?.kind !== 'sweep') return true;
  const params = paramsOf(evidence);
  const hasChanges = ([number, { fresh }]: [number, Submission]) =>
    !fresh || evidence.files.has(runFileNames.laterParams(number));
  return units.every(({ task }) => params.has(task)) && [...evidence.submissions].every(hasChanges);
}

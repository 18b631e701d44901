// Pulling one run: what a transfer needs to know of it.
import type { TaskTable } from '../plan/task-table.js';
import { isSlurmId, type RunReader } from '../runs/reader.js';
import { paramsOf } from '../state/tasks.js';
import { listFiles, pullFiles } from '../transfer/pull.js';
import type { FileChoice, RunToPull } from '../transfer/run-files.js';
import type { FilesOptions } from '../transfer/types.js';
import type { RunToWatch } from '../transfer/watch.js';
import type { ClusterServices } from './services.js';
import type { PullOptions, Run, Transfer } from './types.js';

export interface PullSource {
  services: ClusterServices;
  id: string;
  /** Given when only these tasks of a sweep are meant. */
  tasks?: number[];
  /** The run's handle, or one for each of those tasks. */
  handles: Run[];
}

export async function listRunFiles(source: PullSource, choice: FileChoice & FilesOptions): Promise<Transfer['files']> {
  if (choice.code) return (await loadPullCode()).listCode(refOf(source), choice);
  return listFiles(source.services.agent, await describeRun(source, choice.signal), choice);
}

export async function pullRun(source: PullSource, options: PullOptions & FileChoice): Promise<Transfer> {
  if (options.code) return (await loadPullCode()).pullCode(refOf(source), options);
  const run = await describeRun(source, options.signal);
  if (!options.watch) return pullFiles(source.services, run, options);
  const { watchFiles } = await import('../transfer/watch.js');
  return watchFiles(source.services, run, options);
}

const loadPullCode = () => import('../runs/provenance/pull-code.js');
const refOf = ({ services, id, tasks }: PullSource) => ({ services, id, task: tasks });

async function describeRun({ services, id, tasks, handles }: PullSource, signal?: AbortSignal): Promise<RunToWatch> {
  const { reader } = services;
  if (!isSlurmId(id) && !reader.knowledge.stateOf(id)) await reader.inspect([id], 'brief', signal);
  const { jobs, sharedFolder } = reader.view(id).evidence.header ?? {};
  return {
    id,
    // A task's files are all that its folder holds, whether or not it shares it.
    tasks: sharedFolder ? undefined : tasks,
    jobs,
    tableOf: tableReader(reader, signal),
    untilEnded: (stop) => Promise.all(handles.map((handle) => handle.wait({ signal: stop }))),
    seemsEnded: handles.every(({ snapshot }) => snapshot.done),
    idleMark: () => (reader.view(id).state === 'pending' ? JSON.stringify(reader.status(id)) : undefined),
  };
}

/** A watch asks in every round, so a table is read again only when the sweep has changed. */
function tableReader(reader: RunReader, signal?: AbortSignal): RunToPull['tableOf'] {
  const tables = new Map<string, TaskTable & { submissions?: number; asked: Set<number> }>();
  const submissionsOf = (run: string) => reader.knowledge.evidenceOf(run)?.submissions.size;
  return async (run, tasks) => {
    if (tasks.length === 0) return { rows: new Map() };
    const known = tables.get(run);
    const hasAll = known && tasks.every((task) => known.rows.has(task) || known.asked.has(task));
    if (hasAll && known.submissions === submissionsOf(run)) return known;
    await reader.inspect([run], 'detail', signal);
    const evidence = reader.knowledge.evidenceOf(run);
    const table = { taskId: evidence?.header?.taskId, rows: evidence ? paramsOf(evidence) : new Map() };
    const asked = new Set(tasks.filter((task) => !table.rows.has(task)));
    tables.set(run, { ...table, submissions: submissionsOf(run), asked });
    return table;
  };
}

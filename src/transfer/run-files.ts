// Which files are a run's results.

import { posix } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { hasCode, SortieError } from '../core/errors.js';
import type { TaskTable } from '../plan/task-table.js';
import { operations } from '../protocol/operations.js';
import { parseUnitPath, runFileNames, unitPrefix } from '../protocol/store.js';
import type { Agent } from '../transport/agent.js';
import { toBytes, toText } from './byte-paths.js';
import type { Failure } from './failures.js';
import { checkInside, isMissing } from './listing.js';
import { MissingPaths } from './missing-paths.js';
import { exclusionOf, forms, globPattern, type PulledPath } from './patterns.js';
import { type Origin, RunFile, type WorkingCopy } from './run-file.js';
import { parseRunListing, type RunListing } from './run-listing.js';

export interface RunToPull {
  id: string;
  /** Of a sweep: paths then start in these tasks' folders. */
  tasks?: readonly number[];
  /** A pipeline's run ids, by job name. */
  jobs?: Record<string, string>;
  /** The values of a run's tasks. It is asked after the listing, so that it knows every listed task. */
  tableOf(run: string, tasks: readonly number[]): Promise<TaskTable>;
}

export interface FileChoice {
  paths?: readonly string[];
  exclude?: readonly string[];
  /** Takes only what is sure to be a result: no shipped file that a path matches, and nothing while a setup runs. */
  onlyResults?: boolean;
  /** Hears of the paths that the run lacks, which are then no error. */
  onMissing?(error: MissingPaths): void;
  /** Gets the records of a run's listing, in place of a plain request for them. */
  list?(run: string): Promise<Buffer>;
  signal?: AbortSignal;
}

/** A path in a working copy: `./` for a remote workdir, or else the `work` folder of the run or of a task. */
const WORK_PATH = new RegExp(`^(?:\\.|${runFileNames.work})/(.*)$`, 's');

/** Longer than a file system caches a file's attributes, or takes to move its time on. */
const FRESH_SECONDS = 120;

type RunGap = Failure & PulledPath;

/**
 * What the run made or changed, or what `paths` name. A sweep's are under `task-ID/`, a pipeline's under `JOB/`.
 * `gaps` are the places that may hold more of them, and could not be listed.
 */
export async function runFiles(
  agent: Agent,
  { id, tasks, jobs, tableOf }: RunToPull,
  choice: FileChoice,
): Promise<{ files: RunFile[]; gaps: Failure[] }> {
  const { paths, signal } = choice;
  const isExcluded = exclusionOf(choice.exclude);
  const listOnce = async (run: string) =>
    gunzipSync(Buffer.concat(await agent.call(operations.runFiles, { run }, { signal })));
  const listInto = async (run: string, folder: string) => {
    const listing = parseRunListing(await (choice.list ?? listOnce)(run));
    return filesOf(listing, folder, await tableOf(run, tasksIn(listing)), choice);
  };
  const listings = await Promise.all(
    jobs
      ? Object.entries(jobs).map(([name, run]) => listInto(run, `${toBytes(name)}/`).catch(asGap(name)))
      : [listInto(id, '')],
  );
  const all = listings.flatMap(({ files }) => files);
  const allGaps = listings.flatMap(({ gaps }) => gaps).filter((gap) => !isExcluded(gap));
  const table = await tableOf(id, tasks ?? []);
  const ownFolders = tasks?.map((task) => taskFolder(task, table)) ?? [''];
  const chosen = new Set<RunFile>();
  const gaps = new Set<Failure>();
  const missing = new Map<string, SortieError>();
  for (const given of paths?.length ? paths : ['']) {
    for (const named of ownFolders.map((folder) => folder + given)) {
      const path = toBytes(posix.normalize(named).replace(/(?<=.)\/+$/, ''));
      const hiding = allGaps.filter((gap) => mayHide(gap, path));
      const files = select(all, path);
      if (!files && hiding.length === 0) missing.set(given, notFoundError(all, path, named, id));
      for (const file of files ?? []) chosen.add(file);
      for (const gap of hiding) gaps.add(gap);
    }
  }
  if (missing.size > 0 && !choice.onMissing) throw new MissingPaths(missing);
  if (missing.size > 0) choice.onMissing?.(new MissingPaths(missing));
  return { files: all.filter((file) => chosen.has(file) && !isExcluded(file)), gaps: [...gaps] };
}

const taskFolder = (task: number, { taskId, rows }: TaskTable) =>
  `task-${(taskId === undefined ? undefined : rows.get(task)?.[taskId]) ?? task}/`;

/** One job whose folder is gone or closed must not keep back the results of the pipeline's others. */
const asGap = (job: string) => (error: unknown) => {
  if (!hasCode(error, 'not_found', 'cluster_error')) throw error;
  const reason = error.message.replace(/\.$/, '');
  const gap: RunGap = { path: toBytes(job), starts: [0], reason, side: 'cluster' };
  return { files: [], gaps: [gap] };
};

const unitOf = (listedPath: string) => parseUnitPath(listedPath.replace(/^tasks\/\d+$/, '$&/'));

function tasksIn({ entries, gaps }: RunListing): number[] {
  const tasks = new Set<number | undefined>();
  for (const list of [entries(), gaps]) for (const { path } of list) tasks.add(unitOf(path).task);
  return [...tasks].filter((task) => task !== undefined);
}

/** `folder` is where this run's files go within the pulled folder. */
function filesOf(
  listing: RunListing,
  folder: string,
  table: TaskTable,
  { paths, onlyResults }: FileChoice,
): { files: RunFile[]; gaps: RunGap[] } {
  const listed = listing.others;
  const liveAt = [...listed].find((record) => record.startsWith('#live '))?.split(' ')[1];
  const freshAfter = liveAt === undefined ? Infinity : Number(liveAt) - FRESH_SECONDS;
  const copies = new Map<string, WorkingCopy>();
  const locate = (listedPath: string) => {
    const { task, name } = unitOf(listedPath);
    const inner = WORK_PATH.exec(name)?.[1] ?? '';
    const listedFolder = listedPath.slice(0, listedPath.length - inner.length);
    let copy = copies.get(listedFolder);
    if (!copy) {
      const path = task === undefined ? folder : folder + toBytes(taskFolder(task, table));
      const source = `${listing.base}/${listedFolder}`;
      const params = task === undefined ? undefined : table.rows.get(task);
      copy = { path, starts: [0, folder.length, path.length], source, task: task ?? -1, params, freshAfter };
      copies.set(listedFolder, copy);
    }
    return { task, inner, path: copy.path + inner, copy };
  };
  const originOf = (unit: string, inner: string, stamp: string): Origin => {
    if (listed.has(`${unit}${runFileNames.links}:${inner}`)) return 'links';
    if (listed.has(`${unit}${runFileNames.setupProducts}:${stamp}/${inner}`)) return 'products';
    return listed.has(`${unit}${runFileNames.shipped}:${stamp}/${inner}`) ? 'shipped' : 'made';
  };

  // A job that runs may delete files at any moment.
  const gaps: RunGap[] = listing.gaps
    .filter((gap) => !liveAt || !isMissing(gap))
    .map((gap) => {
      const { path, copy } = locate(gap.path);
      return { ...gap, starts: copy.starts, path: path || (gap.path && './') };
    });
  const files: RunFile[] = [];
  for (const entry of listing.entries()) {
    const { task, inner, path, copy } = locate(entry.path);
    if (!inner)
      gaps.push({ starts: copy.starts, path: path || './', reason: 'is no folder any more', side: 'cluster' });
    if (!inner || (entry.type !== 'f' && entry.type !== 'l')) continue;
    checkInside(path);
    const unit = unitPrefix(task);
    if (onlyResults && listed.has(`#preparing ${unit}`)) continue;
    const file = new RunFile(entry, path, copy, originOf(unit, inner, entry.stamp));
    // Only a path can ask for the others.
    if (isResult(file) || (paths?.length && !onlyResults)) files.push(file);
  }
  return { files: files.sort((a, b) => a.copy.task - b.copy.task || (a.path < b.path ? -1 : 1)), gaps };
}

/** Whether files that the path or pattern names could be in the gap. */
function mayHide(gap: RunGap, path: string): boolean {
  if (path === '.') return !isPythonCache(`${gap.path}/`);
  const wanted = path.split('/');
  return gap.starts.some((start) => {
    const names = gap.path
      .slice(start)
      .split('/')
      .filter((name) => name && name !== '.');
    for (const [at, name] of names.entries()) {
      const pattern = wanted[at];
      if (pattern === undefined || pattern.includes('**')) break;
      if (!globPattern(pattern).test(`${name}/`)) return false;
    }
    return true;
  });
}

const isPythonCache = (path: string) => /(^|\/)__pycache__\//.test(path);

const isResult = (file: RunFile) => file.origin === 'made' && !isPythonCache(file.path);

/** The results under a path. If it has none, the user must mean its other files, such as those that were shipped. */
function select(all: readonly RunFile[], path: string): RunFile[] | undefined {
  if (path === '.') return all.filter(isResult);
  const pattern = globPattern(path);
  const literal = all.filter((file) => forms(file).some((form) => form.startsWith(`${path}/`)));
  const matches = literal.length > 0 ? literal : all.filter((file) => forms(file).some((form) => pattern.test(form)));
  const own = matches.filter((file) => file.origin !== 'links');
  const isWholeUnit = (file: RunFile) => file.starts.some((start) => pattern.exec(file.path)?.[0].length === start);
  if (own.some(isResult) || own.some(isWholeUnit)) return own.filter(isResult);
  return own.length > 0 ? own : undefined;
}

function notFoundError(all: readonly RunFile[], path: string, named: string, id: string): SortieError {
  const link = all.find((file) => file.origin === 'links' && forms(file).some((form) => `${path}/`.startsWith(form)));
  if (link) {
    return new SortieError('not_found', `${toText(link.path)} is a link in ${id}, and pull never follows one.`, {
      hint: `\`sortie cp\` can fetch what it points at: ${toText(link.link)}`,
    });
  }
  return new SortieError('not_found', `${id} has no file or folder ${named}.`, {
    hint: `Paths start at the top of the run's folder. \`sortie pull ${id} --list\` shows them.`,
  });
}

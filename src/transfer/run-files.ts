// Which files are a run's results.

import { posix } from 'node:path';
import { hasCode, SortieError } from '../core/errors.js';
import type { TaskTable } from '../plan/task-table.js';
import { operations } from '../protocol/operations.js';
import { parseUnitPath, runFileNames, unitPrefix } from '../protocol/store.js';
import type { Agent } from '../transport/agent.js';
import { toBytes, toText } from './byte-paths.js';
import type { Failure } from './failures.js';
import { checkInside, isMissing, type Listing, parseListing, type WantedFile } from './listing.js';
import { MissingPaths } from './missing-paths.js';
import { exclusionOf, forms, globPattern, type PulledPath } from './patterns.js';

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
  /** Gets a run's listing, in place of a plain request for it. */
  list?(run: string): Promise<Listing>;
  signal?: AbortSignal;
}

/** A path in a working copy: `./` for a remote workdir, or else the `work` folder of the run or of a task. */
const WORK_PATH = new RegExp(`^(?:\\.|${runFileNames.work})/(.*)$`, 's');

/** Longer than a file system caches a file's attributes, or takes to move its time on. */
const FRESH_SECONDS = 120;

export interface RunFile extends WantedFile, PulledPath {
  /** Whether the run made it, its setup made it, it was shipped, or it is one of the job's `links`. */
  origin: 'made' | 'products' | 'shipped' | 'links';
  /** Its task's number, or -1. */
  task: number;
  /** Its task's values. */
  params: Record<string, string> | undefined;
}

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
  const { list = async (run) => parseListing(await agent.call(operations.runFiles, { run }, { signal })) } = choice;
  const listInto = async (run: string, folder: string) => {
    const listing = await list(run);
    if (choice.onlyResults) dropPreparingUnits(listing);
    return filesOf(listing, folder, await tableOf(run, tasksIn(listing)));
  };
  const listings = await Promise.all(
    jobs
      ? Object.entries(jobs).map(([name, run]) => listInto(run, `${toBytes(name)}/`).catch(asGap(name)))
      : [listInto(id, '')],
  );
  const all = listings.flatMap(({ files }) => (choice.onlyResults ? files.filter(isResult) : files));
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

function dropPreparingUnits(listing: Listing): void {
  const marks = new Set(listing.others.filter((record) => record.startsWith('#preparing ')));
  if (marks.size === 0) return;
  listing.entries = listing.entries.filter(({ path }) => !marks.has(`#preparing ${unitPrefix(unitOf(path).task)}`));
}

function tasksIn({ entries, gaps }: Listing): number[] {
  const tasks = new Set<number | undefined>();
  for (const list of [entries, gaps]) for (const { path } of list) tasks.add(unitOf(path).task);
  return [...tasks].filter((task) => task !== undefined);
}

/** `folder` is where this run's files go within the pulled folder. It uses up the listing's entries. */
function filesOf(listing: Listing, folder: string, table: TaskTable): { files: RunFile[]; gaps: RunGap[] } {
  const listed = new Set(listing.others);
  const liveAt = listing.others.find((record) => record.startsWith('#live '))?.split(' ')[1];
  const base = `${listing.base}/`;
  // A task's files share these.
  const homes = new Map<number | undefined, PulledPath>();
  const locate = (listedPath: string) => {
    const { task, name } = unitOf(listedPath);
    let home = homes.get(task);
    if (!home) {
      const path = task === undefined ? folder : folder + toBytes(taskFolder(task, table));
      home = { path, starts: [0, folder.length, path.length] };
      homes.set(task, home);
    }
    const inner = WORK_PATH.exec(name)?.[1] ?? '';
    return { task, inner, path: home.path + inner, starts: home.starts };
  };
  const originOf = (unit: string, inner: string, stamp: string): RunFile['origin'] => {
    if (listed.has(`${unit}${runFileNames.links}:${inner}`)) return 'links';
    if (listed.has(`${unit}${runFileNames.setupProducts}:${stamp}/${inner}`)) return 'products';
    return listed.has(`${unit}${runFileNames.shipped}:${stamp}/${inner}`) ? 'shipped' : 'made';
  };

  // A job that runs may delete files at any moment.
  const gaps: RunGap[] = listing.gaps
    .filter((gap) => !liveAt || !isMissing(gap))
    .map((gap) => {
      const { path, starts } = locate(gap.path);
      return { ...gap, starts, path: path || (gap.path && './') };
    });
  const files: RunFile[] = [];
  // With many files, memory has room for each only once.
  for (let entry = listing.entries.pop(); entry; entry = listing.entries.pop()) {
    const { type, mode, size, modified, stamp, link, changedAt } = entry;
    const { task, inner, path, starts } = locate(entry.path);
    if (!inner) gaps.push({ starts, path: path || './', reason: 'is no folder any more', side: 'cluster' });
    if (!inner || (type !== 'f' && type !== 'l')) continue;
    checkInside(path);
    // A spread would make an object of several times the size.
    files.push({
      type,
      mode,
      size,
      modified,
      stamp,
      link,
      changedAt,
      path,
      starts,
      source: base + entry.path,
      origin: originOf(unitPrefix(task), inner, stamp),
      isFresh: liveAt !== undefined && modified > Number(liveAt) - FRESH_SECONDS,
      task: task ?? -1,
      params: table.rows.get(task ?? -1),
    });
  }
  return { files: files.sort((a, b) => a.task - b.task || (a.path < b.path ? -1 : 1)), gaps };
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

// Which files are a run's results.

import { posix } from 'node:path';
import { hasCode, SortieError } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import { parseUnitPath, runFileNames, unitPrefix } from '../protocol/store.js';
import type { Agent } from '../transport/agent.js';
import { toBytes, toText } from './byte-paths.js';
import type { Failure } from './failures.js';
import { checkInside, isMissing, parseListing, type WantedFile } from './listing.js';

type TaskIds = ReadonlyMap<number, string>;

export interface RunToPull {
  id: string;
  /** Of a sweep: paths then start in this task's folder. */
  task?: number;
  /** A pipeline's run ids, by job name. */
  jobs?: Record<string, string>;
  /** The ids of a run's tasks by their numbers. It is asked after the listing, so that it knows every listed task. */
  taskIdsOf(run: string): Promise<TaskIds>;
}

/** A path in a working copy: `./` for a remote workdir, or else the `work` folder of the run or of a task. */
const WORK_PATH = new RegExp(`^(?:\\.|${runFileNames.work})/(.*)$`, 's');

/** Longer than a file system caches a file's attributes, or takes to move its time on. */
const FRESH_SECONDS = 120;

interface PulledPath {
  /** Within the pulled folder. */
  path: string;
  /** Where the path may be taken to begin: at the start, after its job's folder, after its task's. */
  starts: number[];
}

interface RunFile extends WantedFile, PulledPath {
  /** Whether the run made it, its setup made it, it was shipped, or it is one of the job's `links`. */
  origin: 'made' | 'products' | 'shipped' | 'links';
}

type RunGap = Failure & PulledPath;

/**
 * What the run made or changed, or what `paths` name. A sweep's are under `task-ID/`, a pipeline's under `JOB/`.
 * `gaps` are the places that may hold more of them, and could not be listed.
 */
export async function runFiles(
  agent: Agent,
  { id, task, jobs, taskIdsOf }: RunToPull,
  { paths, signal }: { paths?: readonly string[]; signal?: AbortSignal },
): Promise<{ files: WantedFile[]; gaps: Failure[] }> {
  const list = (run: string, folder: string) => filesOf({ agent, taskIdsOf }, run, folder, signal);
  const listings = await Promise.all(
    jobs
      ? Object.entries(jobs).map(([name, run]) => list(run, `${toBytes(name)}/`).catch(asGap(name)))
      : [list(id, '')],
  );
  const all = listings.flatMap(({ files }) => files);
  const allGaps = listings.flatMap(({ gaps }) => gaps);
  const given = paths?.length ? paths : undefined;
  const ownFolder = task === undefined ? undefined : taskFolder(task, await taskIdsOf(id));
  const named = ownFolder ? (given ?? ['']).map((path) => ownFolder + path) : (given ?? ['.']);
  const chosen = new Set<RunFile>();
  const gaps = new Set<Failure>();
  for (const each of named) {
    const path = toBytes(posix.normalize(each).replace(/(?<=.)\/+$/, ''));
    const hiding = allGaps.filter((gap) => mayHide(gap, path));
    const files = select(all, path);
    if (!files && hiding.length === 0) throw notFoundError(all, path, each, id);
    for (const file of files ?? []) chosen.add(file);
    for (const gap of hiding) gaps.add(gap);
  }
  return { files: all.filter((file) => chosen.has(file)), gaps: [...gaps] };
}

const taskFolder = (task: number, ids: TaskIds) => `task-${ids.get(task) ?? task}/`;

/** One job whose folder is gone or closed must not keep back the results of the pipeline's others. */
const asGap = (job: string) => (error: unknown) => {
  if (!hasCode(error, 'not_found', 'cluster_error')) throw error;
  const reason = error.message.replace(/\.$/, '');
  const gap: RunGap = { path: toBytes(job), starts: [0], reason, side: 'cluster' };
  return { files: [], gaps: [gap] };
};

/** `folder` is where this run's files go within the pulled folder. */
async function filesOf(
  { agent, taskIdsOf }: { agent: Agent } & Pick<RunToPull, 'taskIdsOf'>,
  id: string,
  folder: string,
  signal?: AbortSignal,
): Promise<{ files: RunFile[]; gaps: RunGap[] }> {
  const listing = parseListing(await agent.call(operations.runFiles, { run: id }, { signal }));
  const ids = await taskIdsOf(id);
  const listed = new Set(listing.others);
  const liveAt = listing.others.find((record) => record.startsWith('#live '))?.split(' ')[1];
  const locate = (listedPath: string) => {
    const { task, name } = parseUnitPath(listedPath.replace(/^tasks\/\d+$/, '$&/'));
    const inner = WORK_PATH.exec(name)?.[1] ?? '';
    const prefix = task === undefined ? folder : folder + toBytes(taskFolder(task, ids));
    return { task, inner, place: { path: prefix + inner, starts: [0, folder.length, prefix.length] } };
  };

  // A job that runs may delete files at any moment.
  const gaps: RunGap[] = listing.gaps
    .filter((gap) => !liveAt || !isMissing(gap))
    .map((gap) => {
      const { place } = locate(gap.path);
      return { ...gap, ...place, path: place.path || (gap.path && './') };
    });
  const files = listing.entries.flatMap((entry) => {
    const { task, inner, place } = locate(entry.path);
    if (!inner) gaps.push({ ...place, path: place.path || './', reason: 'is no folder any more', side: 'cluster' });
    if (!inner || (entry.type !== 'f' && entry.type !== 'l')) return [];
    checkInside(place.path);
    const isListedIn = (list: string, line: string) => listed.has(`${unitPrefix(task)}${list}:${line}`);
    let origin: RunFile['origin'] = 'made';
    if (isListedIn(runFileNames.links, inner)) origin = 'links';
    else if (isListedIn(runFileNames.setupProducts, `${entry.stamp}/${inner}`)) origin = 'products';
    else if (isListedIn(runFileNames.shipped, `${entry.stamp}/${inner}`)) origin = 'shipped';
    const isFresh = liveAt !== undefined && entry.modified > Number(liveAt) - FRESH_SECONDS;
    const file: RunFile = { ...entry, ...place, source: `${listing.base}/${entry.path}`, origin, isFresh };
    return [{ file, task: task ?? -1 }];
  });
  files.sort((a, b) => a.task - b.task || (a.file.path < b.file.path ? -1 : 1));
  return { files: files.map(({ file }) => file), gaps };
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

const forms = (file: RunFile) => file.starts.map((start) => `${file.path.slice(start)}/`);

/** The results under a path. If it has none, the user must mean its other files, such as those that were shipped. */
function select(all: readonly RunFile[], path: string): RunFile[] | undefined {
  const isResult = (file: RunFile) => file.origin === 'made' && !isPythonCache(file.path);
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

function globPattern(path: string): RegExp {
  const wildcards: Record<string, string> = { '**/': '(.*/)?', '**': '.*', '*': '[^/]*', '?': '[^/]' };
  return new RegExp(`^${path.replace(/\*\*\/?|[^\w/]/g, (token) => wildcards[token] ?? `\\${token}`)}/`, 's');
}

// Which files are a run's results.

import { posix } from 'node:path';
import { SortieError } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import { parseUnitPath, runFileNames, unitPrefix } from '../protocol/store.js';
import type { Agent } from '../transport/agent.js';
import { toBytes, toText } from './byte-paths.js';
import { checkInside, parseListing, type WantedFile } from './listing.js';

export interface RunToPull {
  id: string;
  /** Of a sweep: paths then start in this task's folder. */
  task?: number;
  /** A pipeline's run ids, by job name. */
  jobs?: Record<string, string>;
}

/** A path in a working copy: `./` for a remote workdir, or else the `work` folder of the run or of a task. */
const WORK_PATH = new RegExp(`^(?:\\.|${runFileNames.work})/(.*)$`, 's');

interface RunFile extends WantedFile {
  /** Whether the run made it, its setup made it, it was shipped, or it is one of the job's `links`. */
  origin: 'made' | 'products' | 'shipped' | 'links';
  /** Where its path may be taken to begin: at the start, after its job's folder, after its task's. */
  starts: number[];
}

/** What the run made or changed, or what `paths` name. A sweep's are under `task-N/`, a pipeline's under `JOB/`. */
export async function runFiles(
  agent: Agent,
  { id, task, jobs }: RunToPull,
  { paths, signal }: { paths?: readonly string[]; signal?: AbortSignal },
): Promise<WantedFile[]> {
  const listings = jobs
    ? Object.entries(jobs).map(([name, run]) => filesOf(agent, run, `${toBytes(name)}/`, signal))
    : [filesOf(agent, id, '', signal)];
  const all = (await Promise.all(listings)).flat();
  const given = paths?.length ? paths : undefined;
  const named = task === undefined ? (given ?? ['.']) : (given ?? ['']).map((path) => taskFolder(task) + path);
  const chosen = new Set(named.flatMap((path) => select(all, path, id)));
  return all.filter((file) => chosen.has(file));
}

const taskFolder = (task: number) => `task-${task}/`;

/** `folder` is where this run's files go within the pulled folder. */
async function filesOf(agent: Agent, id: string, folder: string, signal?: AbortSignal): Promise<RunFile[]> {
  const { base, entries, others } = parseListing(await agent.call(operations.runFiles, { run: id }, { signal }));
  const listed = new Set(others);
  const files = entries.flatMap((entry) => {
    if (entry.type !== 'f' && entry.type !== 'l') return [];
    const { task, name } = parseUnitPath(entry.path);
    const inner = WORK_PATH.exec(name)?.[1] ?? '';
    const prefix = task === undefined ? folder : folder + taskFolder(task);
    checkInside(prefix + inner);
    const isListedIn = (list: string, line: string) => listed.has(`${unitPrefix(task)}${list}:${line}`);
    let origin: RunFile['origin'] = 'made';
    if (isListedIn(runFileNames.links, inner)) origin = 'links';
    else if (isListedIn(runFileNames.setupProducts, `${entry.stamp}/${inner}`)) origin = 'products';
    else if (isListedIn(runFileNames.shipped, `${entry.stamp}/${inner}`)) origin = 'shipped';
    const file: RunFile = {
      ...entry,
      path: prefix + inner,
      source: `${base}/${entry.path}`,
      origin,
      starts: [0, folder.length, prefix.length],
    };
    return [{ file, task: task ?? -1 }];
  });
  return files.sort((a, b) => a.task - b.task || (a.file.path < b.file.path ? -1 : 1)).map(({ file }) => file);
}

/** The results under a path. If it has none, the user must mean its other files, such as those that were shipped. */
function select(all: readonly RunFile[], named: string, id: string): RunFile[] {
  const path = toBytes(posix.normalize(named).replace(/(?<=.)\/+$/, ''));
  const isResult = (file: RunFile) => file.origin === 'made' && !/(^|\/)__pycache__\//.test(file.path);
  if (path === '.') return all.filter(isResult);
  const forms = (file: RunFile) => file.starts.map((start) => `${file.path.slice(start)}/`);
  const pattern = globPattern(path);
  const literal = all.filter((file) => forms(file).some((form) => form.startsWith(`${path}/`)));
  const matches = literal.length > 0 ? literal : all.filter((file) => forms(file).some((form) => pattern.test(form)));
  const own = matches.filter((file) => file.origin !== 'links');
  const isWholeUnit = (file: RunFile) => file.starts.some((start) => pattern.exec(file.path)?.[0].length === start);
  if (own.some(isResult) || own.some(isWholeUnit)) return own.filter(isResult);
  if (own.length > 0) return own;
  const link = all.find((file) => file.origin === 'links' && forms(file).some((form) => `${path}/`.startsWith(form)));
  if (link) {
    throw new SortieError('not_found', `${toText(link.path)} is a link in ${id}, and pull never follows one.`, {
      hint: `\`sortie cp\` can fetch what it points at: ${toText(link.link)}`,
    });
  }
  throw new SortieError('not_found', `${id} has no file or folder ${named}.`, {
    hint: `Paths start at the top of the run's folder. \`sortie pull ${id} --list\` shows them.`,
  });
}

function globPattern(path: string): RegExp {
  const wildcards: Record<string, string> = { '**/': '(.*/)?', '**': '.*', '*': '[^/]*', '?': '[^/]' };
  return new RegExp(`^${path.replace(/\*\*\/?|[^\w/]/g, (token) => wildcards[token] ?? `\\${token}`)}/`, 's');
}

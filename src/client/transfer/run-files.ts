// Which files are a run's results.
import { posix } from 'node:path';
import { SortieError } from '../../errors.js';
import { inspect, isSlurmId, knownView } from '../observe.js';
import type { Site } from '../site.js';
import { checkInside, requestListing, type Wanted } from './listing.js';
import { toBytes, toText } from './names.js';

interface RunFile extends Wanted {
  origin: 'made' | 'products' | 'shipped' | 'links';
  /** Where its path may be taken to begin: at the start, after its job's folder, after its task's. */
  starts: number[];
}

/** What the run made or changed, or what `paths` name. A sweep's are under `task-N/`, a pipeline's under `JOB/`. */
export async function runFiles(
  site: Site,
  id: string,
  { paths, signal }: { paths?: readonly string[]; signal?: AbortSignal },
): Promise<Wanted[]> {
  if (!isSlurmId(id) && !site.knowledge.stateOf(id)) await inspect(site, [id], 'brief', signal);
  const jobs = knownView(site, id).evidence.header?.jobs;
  const parts = jobs ? Object.entries(jobs).map(([name, part]) => [`${toBytes(name)}/`, part]) : [['', id]];
  const all = (await Promise.all(parts.map(([folder = '', part = '']) => filesOf(site, part, folder, signal)))).flat();
  const chosen = new Set((paths?.length ? paths : ['.']).flatMap((path) => select(all, path, id)));
  return all.filter((file) => chosen.has(file));
}

async function filesOf(site: Site, id: string, folder: string, signal?: AbortSignal): Promise<RunFile[]> {
  const { base, entries, others } = await requestListing(site, 'op_run_files', [id], signal);
  const listed = new Set(others);
  const files = entries.flatMap((entry) => {
    if (entry.type !== 'f' && entry.type !== 'l') return [];
    const [, unit = '', task, inner = ''] = /^(?:\.|(tasks\/(\d+)\/)?work)\/(.*)$/s.exec(entry.path) ?? [];
    const prefix = task ? `${folder}task-${task}/` : folder;
    checkInside(prefix + inner);
    const origin = listed.has(`${unit}links:${inner}`)
      ? 'links'
      : (['products', 'shipped'] as const).find((list) => listed.has(`${unit}${list}:${entry.stamp}/${inner}`));
    const file: RunFile = {
      ...entry,
      path: prefix + inner,
      source: `${base}/${entry.path}`,
      origin: origin ?? 'made',
      starts: [0, folder.length, prefix.length],
    };
    return [{ file, task: Number(task ?? -1) }];
  });
  return files.sort((a, b) => a.task - b.task || (a.file.path < b.file.path ? -1 : 1)).map(({ file }) => file);
}

/** The results under a path. Where there are none, naming it means that the rest is wanted. */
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

// What takes the space in a cluster's store.
import { SortieError } from '../../core/errors.js';
import { operations } from '../../protocol/operations.js';
import { runFolder } from '../../protocol/store.js';
import { parseDuration } from '../../spec/units.js';
import type { DiskUsage } from '../../state/types.js';
import type { RunReader } from '../reader.js';
import { findRuns } from '../refs.js';
import type { MeasureOptions } from '../types.js';
import { type Measurement, type MeasureServices, measure } from './measure.js';

const DEFAULT_TIMEOUT = '5m';

/** By the folder of the store that holds them. */
const BUILD_KINDS = new Map<string | undefined, DiskUsage['kind']>([
  ['envs', 'environment'],
  ['setups', 'environment'],
  ['images', 'image'],
]);

type Row = Pick<DiskUsage, 'id' | 'kind'> & { folders: string[] };

/** Largest first. Without refs, the rows together are the whole store. */
export async function diskUsage(
  services: MeasureServices & { reader: RunReader },
  refs: readonly string[] | undefined,
  { timeout = DEFAULT_TIMEOUT, ...options }: MeasureOptions = {},
): Promise<DiskUsage[]> {
  const { reader } = services;
  const seconds = parseDuration(timeout);
  const ids = refs ? await findNamed(reader, [refs].flat()) : await findAll(reader, options.signal);
  if (refs && ids.length === 0) return [];
  const runRows = rowsOfRuns(reader, ids);
  const folders = refs ? runRows.flatMap((row) => row.folders) : [];
  const method = { ...options, seconds, countAt: 'first link' } as const;
  const measurement = await measure(services, operations.diskUsage, { folders }, method);
  const rows = refs ? runRows : [...runRows, ...otherRows(measurement, runRows)];
  const { cluster } = reader.clusterInfo;
  return rows
    .map(({ id, kind, folders }) => ({ id, kind, ...measurement.sizeOf(folders), cluster }))
    .sort((a, b) => b.bytes - a.bytes || a.id.localeCompare(b.id));
}

async function findNamed(reader: RunReader, refs: readonly string[]): Promise<string[]> {
  return (await findRuns(reader, refs, 'brief')).map((found) => {
    if (found instanceof Error) throw found;
    const { id } = reader.view(found.id).evidence;
    if (found.task === undefined) return id;
    throw new SortieError('usage', `One task of ${id} is not measured alone.`, {
      hint: `Name the whole sweep: sortie du ${id}`,
    });
  });
}

async function findAll(reader: RunReader, signal?: AbortSignal): Promise<string[]> {
  const { runs } = await reader.list({ selection: 'all' }, { signal });
  return [...runs.values()].filter(({ hasFolder }) => hasFolder).map(({ id }) => id);
}

/** A pipeline's row includes its jobs. */
function rowsOfRuns({ knowledge }: RunReader, ids: readonly string[]): Row[] {
  const jobsOf = (id: string) => knowledge.stateOf(id)?.parts.map(([, part]) => part.evidence.id) ?? [];
  const jobs = new Set(ids.flatMap(jobsOf));
  return [...new Set(ids)]
    .filter((id) => !jobs.has(id))
    .map((id) => ({
      id,
      kind: knowledge.evidenceOf(id)?.header?.kind ?? 'job',
      folders: [id, ...jobsOf(id)].map(runFolder),
    }));
}

/** A row for each shared build, one for the uploads, and one for all that is left. */
function otherRows({ folders }: Measurement, runRows: readonly Row[]): Row[] {
  const ofRuns = new Set(runRows.flatMap((row) => row.folders));
  const uploads: Row = { id: 'uploads', kind: 'uploads', folders: [] };
  const rest: Row = { id: 'other', kind: 'other', folders: [] };
  const builds: Row[] = [];
  for (const folder of folders.keys()) {
    const [top] = folder.split('/');
    const kind = BUILD_KINDS.get(top);
    if (kind) builds.push({ id: folder, kind, folders: [folder] });
    else if (!ofRuns.has(folder)) (top === 'packs' ? uploads : rest).folders.push(folder);
  }
  return [...builds, uploads, rest].filter((row) => row.folders.length > 0);
}

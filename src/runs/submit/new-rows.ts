// Where `extend` finds the rows for each sweep: in what the user gives, or else in the file that the sweep came from.
import { existsSync } from 'node:fs';
import { SortieError } from '../../core/errors.js';
import { completeRows, unknownColumnError } from '../../plan/grow-table.js';
import { columnsOf } from '../../plan/task-table.js';
import { layeredOrigin, readLayer } from '../../spec/resolve/layers.js';
import { expandSweep } from '../../spec/resolve/sweep.js';
import type { SweepSpec } from '../../spec/resolved.js';
import type { Job } from '../../spec/types.js';
import { objectOrigin, SourceLocation } from '../../spec/validation/source-location.js';
import { isPerTask } from '../../state/dependencies.js';
import type { RunView } from '../../state/view.js';
import { firstNeeds, lastFrozenJob, nameOf, tableOf } from './reruns.js';
import { withLocalPaths } from './resubmit.js';

export type SweepKeys = Pick<Job, 'sweep' | 'samples' | 'sampleSeed'>;
type Grid = Record<string, string | string[]>;

export interface GivenRows {
  view: RunView;
  rows: SweepSpec;
  /** The job keys that the rows come from. */
  keys: SweepKeys;
  /** They are from the sweep's own file, which is read again. */
  isReread: boolean;
}

interface Request {
  asked: RunView;
  pipeline?: RunView;
  given: SweepKeys;
  cwd: string;
  note(text: string): void;
}

export const isGrid = (sweep: Job['sweep']): sweep is Grid => typeof sweep === 'object' && !Array.isArray(sweep);

const sourceOf = (view: RunView): string => JSON.stringify(lastFrozenJob(view).job.sweep);
const columnsOfRun = (view: RunView): string[] => columnsOf(tableOf({ view }));

/** For each sweep that the request concerns, in the pipeline's order. */
export async function readGivenRows(request: Request): Promise<GivenRows[]> {
  const { asked, cwd, note } = request;
  const layer = readLayer(request.given, objectOrigin('usage'), cwd);
  const where = new SourceLocation(layeredOrigin([layer]));
  const { sweep: given, samples, sampleSeed } = layer.job;
  // The jobs of a pipeline often share a file, which is read and reported once.
  const expansions = new Map<string, Promise<SweepSpec>>();
  const expand = (keys: SweepKeys) => {
    const expansion = expansions.get(JSON.stringify(keys)) ?? expandSweep(keys, where, note);
    expansions.set(JSON.stringify(keys), expansion);
    return expansion;
  };

  const sweeps = sweepsToExtend(request);
  if (isGrid(given)) checkAxesAreKnown(asked, sweeps, Object.keys(given));
  const isTable = given !== undefined && !isGrid(given);
  const source = isTable ? sourceToReplace(asked, sweeps, await expand({ sweep: given, samples, sampleSeed })) : '';

  const found: GivenRows[] = [];
  for (const view of sweeps) {
    const stored = withLocalPaths(lastFrozenJob(view).job, cwd);
    const draw = { samples: samples ?? stored.samples, sampleSeed: sampleSeed ?? stored.sampleSeed };
    if (isGrid(given)) {
      const columns = columnsOfRun(view);
      const axes = Object.fromEntries(Object.entries(given).filter(([name]) => columns.includes(name)));
      if (Object.keys(axes).length === 0) continue;
      // A new draw takes all axes. Otherwise the given values go with the points that the sweep has.
      const keys = samples
        ? { sweep: { ...(isGrid(stored.sweep) && stored.sweep), ...axes }, ...draw }
        : { sweep: axes };
      found.push({ view, keys, rows: completeRows(tableOf({ view }), await expand(keys)), isReread: false });
    } else if (sourceOf(view) === source) {
      const keys = { sweep: given, samples, sampleSeed };
      found.push({ view, keys, rows: await expand(keys), isReread: given === stored.sweep });
    } else if (typeof stored.sweep === 'string' || (!isTable && (samples ?? sampleSeed) !== undefined)) {
      checkFileIsThere(view, stored.sweep);
      const keys = { sweep: stored.sweep, ...draw };
      found.push({ view, keys, rows: await expand(keys), isReread: !draw.samples });
    }
  }
  return found;
}

/** All of a pipeline's sweeps. For one of its jobs, those that are paired with it or have the same rows. */
function sweepsToExtend({ asked, pipeline }: Request): RunView[] {
  const all = (pipeline?.parts.map(([, part]) => part) ?? [asked]).filter((view) => lastFrozenJob(view).job.sweep);
  if (asked === pipeline ? all.length === 0 : !all.includes(asked)) throw notASweepError(asked, pipeline, all);
  if (asked === pipeline) return all;
  const needsEach = (view: RunView, other: RunView) =>
    firstNeeds(view).some(({ id, on }) => isPerTask(on) && id === other.evidence.id);
  const chosen = new Set([asked]);
  for (const view of chosen) {
    const related = (other: RunView) =>
      needsEach(view, other) || needsEach(other, view) || sourceOf(view) === sourceOf(other);
    for (const other of all.filter(related)) chosen.add(other);
  }
  return all.filter((view) => chosen.has(view));
}

function notASweepError({ evidence: { id, header } }: RunView, pipeline: RunView | undefined, sweeps: RunView[]) {
  if (header?.kind === 'sweep') {
    return new SortieError('usage', `${id} is a batch script's array, whose tasks have no values to add to.`, {
      hint: 'Submit the script again with another --array.',
    });
  }
  return new SortieError(
    'usage',
    `${id} ${header?.jobs ? 'has no' : 'is not a'} sweep, so it has no tasks to add to.`,
    {
      hint:
        sweeps.length > 0
          ? `Extend its pipeline: sortie extend ${pipeline?.evidence.id}`
          : 'Submit a new run with --sweep.',
    },
  );
}

function checkAxesAreKnown(asked: RunView, sweeps: readonly RunView[], axes: readonly string[]): void {
  const columns = [...new Set(sweeps.flatMap(columnsOfRun))];
  const unknown = axes.find((name) => !columns.includes(name));
  if (unknown !== undefined) throw unknownColumnError(asked.evidence.id, unknown, columns);
}

/** A pipeline's jobs may have different tables. A given one takes the place of only one of them. */
function sourceToReplace(asked: RunView, sweeps: readonly RunView[], { names }: SweepSpec): string {
  if (sweeps.includes(asked)) return sourceOf(asked);
  const fitting = sweeps.filter((view) => columnsOfRun(view).toSorted().join() === names.toSorted().join());
  const [source, other] = new Set((fitting.length > 0 ? fitting : sweeps).map(sourceOf));
  if (other === undefined) return source as string;
  const message = `The jobs of ${asked.evidence.id} have different tables, and it is not clear which one these rows are for.`;
  throw new SortieError('ambiguous', message, {
    hint: `Extend one of ${sweeps.map(({ evidence }) => evidence.id).join(', ')}. Or add the rows to the tables' own files, and give none.`,
  });
}

function checkFileIsThere(view: RunView, sweep: Job['sweep']): void {
  if (typeof sweep !== 'string' || existsSync(sweep)) return;
  throw new SortieError('not_found', `The rows of ${nameOf(view)} came from ${sweep}, which is not there any more.`, {
    hint: `Name the file: sortie extend ${view.evidence.id} --sweep-file FILE`,
  });
}

// From a job's `sweep`, `samples` and `sampleSeed` to every task's values.
import { checkExists } from '../local-paths.js';
import type { SweepSpec } from '../resolved.js';
import type { Choices } from '../sweep/axis.js';
import { isChoices, readAxis } from '../sweep/axis.js';
import { checkUses } from '../sweep/check-uses.js';
import { canShuffle, drawIndices, drawValue } from '../sweep/draw.js';
import { checkVariablesDiffer } from '../sweep/names.js';
import { buildSweep } from '../sweep/size.js';
import type { Job } from '../types.js';
import type { SourceLocation } from '../validation/source-location.js';
import { emptySweep, fromRows } from '../validation/sweep-rows.js';

type Note = (text: string) => void;

/** All the points that a sweep could have. */
interface Points {
  names: string[];
  /** Infinity if an axis is an interval. */
  count: number;
  rowAt(index: number): string[];
  /** Only a grid has it. */
  drawRow?(sample: number, seed: number): string[];
}

/** Every task's values. `where` is the job's location. */
export async function expandSweep(job: Job, where: SourceLocation, note: Note = () => {}): Promise<SweepSpec> {
  const { names, count, rowAt } = sampled(await pointsOf(job, where.at('sweep'), note), job, note);
  const sweep = buildSweep(names, count, rowAt, where.at('sweep'));
  checkUses(job, sweep, where, note);
  return sweep;
}

/** In a pipeline, `samples` at the top is for those of its jobs that are sweeps. */
export function checkSamplesHaveSweep(job: Job, where: SourceLocation, note?: Note): void {
  const parts = Object.entries(job.jobs ?? {}).map(([name, part]) => ({ part, at: where.at('jobs', name) }));
  const all = [{ part: job, at: where }, ...parts];
  const hasSweep = (part: Job) => job.sweep ?? part.sweep ?? Object.values(part.jobs ?? {}).some(({ sweep }) => sweep);
  const stray = all.find(({ part }) => part.samples !== undefined && !hasSweep(part));
  if (stray) {
    const hint = "Add one, such as --sweep lr='loguniform(1e-4,1e-1)'.";
    throw stray.at.at('samples').error('There is no sweep to draw samples from.', hint);
  }
  if (job.sampleSeed !== undefined && all.every(({ part }) => part.samples === undefined)) {
    note?.('sampleSeed has no effect without samples.');
  }
}

async function pointsOf({ sweep = [], samples }: Job, where: SourceLocation, note: Note): Promise<Points> {
  let table: SweepSpec;
  if (typeof sweep === 'string') {
    checkExists(sweep, where, 'file');
    table = (await import('../text/sweep-table.js')).readSweepTable(sweep, note);
  } else if (Array.isArray(sweep)) {
    table = fromRows(sweep, where, (index) => where.at(index));
  } else {
    return gridOf(sweep as Record<string, string | string[]>, samples !== undefined, where, note);
  }
  return { names: table.names, count: table.rows.length, rowAt: (index) => table.rows[index] as string[] };
}

/** The last name changes fastest. */
function gridOf(
  grid: Record<string, string | string[]>,
  isSampled: boolean,
  where: SourceLocation,
  note: Note,
): Points {
  const names = Object.keys(grid);
  if (!names.length) throw emptySweep(where);
  checkVariablesDiffer(names, where);
  const axes = Object.entries(grid).map(([name, given]) => ({ name, axis: readAxis(given, where.at(name), note) }));
  const interval = axes.find(({ axis }) => !isChoices(axis));
  if (interval && !isSampled) {
    const message = `${interval.name} is drawn at random, but nothing says how many points to draw.`;
    throw where.at(interval.name).error(message, 'Add --samples 20, or samples: 20 in the job file.');
  }
  const choices = axes.map(({ axis }) => axis).filter(isChoices);
  const rowAt = (index: number) => {
    const row = new Array<string>(axes.length);
    let rest = index;
    for (let column = axes.length - 1; column >= 0; column--) {
      const { count, valueAt } = choices[column] as Choices;
      row[column] = valueAt(rest % count);
      rest = Math.floor(rest / count);
    }
    return row;
  };
  return {
    names,
    count: interval ? Infinity : choices.reduce((count, axis) => count * axis.count, 1),
    rowAt,
    drawRow: (sample, seed) => axes.map(({ name, axis }) => drawValue(name, axis, sample, seed)),
  };
}

function sampled(points: Points, { samples, sampleSeed: seed = 0 }: Job, note: Note): Points {
  if (samples === undefined) return points;
  const { names, count, rowAt, drawRow } = points;
  if (samples > count) {
    note(
      `samples is ${samples}, but the sweep has only ${count === 1 ? 'one point' : `${count} points`}. Each runs once.`,
    );
    return points;
  }
  note(
    `Drew ${samples === 1 ? 'one point' : `${samples} points`} at random. To draw the same again: --sample-seed ${seed}`,
  );
  if (drawRow && !canShuffle(count)) return { names, count: samples, rowAt: (sample) => drawRow(sample, seed) };
  const drawn = drawIndices(count, samples, seed);
  return { names, count: samples, rowAt: (sample) => rowAt(drawn[sample] as number) };
}

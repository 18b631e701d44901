// What `rm` is about to delete, or has deleted.
import { sumSizes } from '../../runs/disk/measure.js';
import { formatBytes } from '../../spec/units.js';
import type { DiskSize, RunStatus } from '../../state/types.js';
import { oneLine } from '../escapes.js';
import { describeSize, sizeColumns } from './disk.js';
import { runTable } from './run-table.js';
import { count } from './words.js';

const SHOWN_RUNS = 50;
const SHOWN_FILES = 20;

const totalOf = (runs: readonly RunStatus[]): DiskSize => sumSizes(runs.flatMap(({ freed }) => freed ?? []));

/** The runs that free most, and the names of some of the files that go. */
export async function removalPreview(runs: readonly RunStatus[]): Promise<string[]> {
  const largestFirst = runs.toSorted((a, b) => (b.freed?.bytes ?? 0) - (a.freed?.bytes ?? 0));
  const extraColumns = sizeColumns<RunStatus>(({ freed }) => freed);
  const lines = await runTable(largestFirst.slice(0, SHOWN_RUNS), { extraColumns });
  if (runs.length > SHOWN_RUNS) lines.push(`and ${runs.length - SHOWN_RUNS} more. --dry-run --json lists them all.`);
  const files = largestFirst.flatMap(({ freed }) => freed?.examples ?? []).slice(0, SHOWN_FILES);
  if (files.length === 0) return lines;
  const others = totalOf(runs).files - files.length;
  return [...lines, '', ...files.map(oneLine), ...(others > 0 ? [`and ${count(others, 'more file')}`] : [])];
}

/** The object of "Delete ...". */
export function describeRemoval(runs: readonly RunStatus[], { onlyFiles }: { onlyFiles: boolean }): string {
  const which = runs.length === 1 ? `${runs[0]?.id}` : count(runs.length, 'run');
  const total = totalOf(runs);
  if (onlyFiles) {
    return `${total.partial ? 'at least ' : ''}${count(total.files, 'file')} (${formatBytes(total.bytes)}) of ${which}`;
  }
  return runs.some(({ freed }) => freed) ? `${which} and free ${describeSize(total)}` : which;
}

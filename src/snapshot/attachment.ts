import { arrange } from './arrange.js';
import { chooseFiles } from './choose.js';
import { examine } from './examine.js';
import { type Snapshot, snapshotOf } from './snapshot.js';
import { TimeSlicer } from './time-slicer.js';

/**
 * Packs files that belong to one run alone, such as a call's arguments. `files` maps their names to local files.
 * They have no size limit, and no later snapshot builds on them.
 */
export async function packAttachment(files: Record<string, string>, signal?: AbortSignal): Promise<Snapshot> {
  const slicer = new TimeSlicer(signal);
  const chosen = await chooseFiles({ files, maxBytes: Infinity }, slicer);
  const examined = await examine(chosen, { entries: new Map(), retired: new Map() }, Date.now(), slicer);
  const history = { git: null, lfsPointers: [], previous: undefined, edited: undefined, save() {} };
  const project = { ...examined, ...history, sourceOf: chosen.sourceOf, folders: [] };
  return snapshotOf(project, arrange([], examined.current, examined.changed));
}

// The files that a job would ship if it were submitted now.
import { existsSync } from 'node:fs';
import { SortieError } from '../../core/errors.js';
import { chooseFiles, type FileSelection } from '../../snapshot/choose.js';
import { examine } from '../../snapshot/examine.js';
import { TimeSlicer } from '../../snapshot/time-slicer.js';
import type { FileSet } from '../../snapshot/unpack.js';
import { findProject } from '../../spec/local-paths.js';
import type { Job } from '../../spec/types.js';
import { withLocalPaths } from '../submit/resubmit.js';
import { projectOf } from './settings.js';

/** Hashes the files afresh, and leaves the record of what was uploaded alone. */
export async function readLocalFiles(
  selection: FileSelection,
  signal?: AbortSignal,
): Promise<FileSet & { folders: string[] }> {
  const slicer = new TimeSlicer(signal);
  const chosen = await chooseFiles({ ...selection, skipGitState: true }, slicer);
  const { current, kept } = await examine(chosen, { entries: new Map(), retired: new Map() }, Date.now(), slicer);
  return { files: current, folders: chosen.folders, locate: ({ path }) => kept.get(path) ?? chosen.sourceOf(path) };
}

/** What `retry --sync` would ship: the folder that the job came from, or this project if that is gone. */
export function workingTreeOf(stored: Job, cwd: string, note: (text: string) => void): FileSelection {
  const job = withLocalPaths(stored, cwd);
  const { root } = projectOf(job);
  const submittedFrom = projectOf(stored).root;
  const here = findProject(cwd);
  if (root !== submittedFrom) {
    if (!here.file && !existsSync(`${here.root}/.git`)) {
      throw new SortieError('not_found', `The run came from ${submittedFrom}, which is not on this machine.`, {
        hint: 'Go to a checkout of the project, or name a second run to compare with.',
      });
    }
    note(`The run came from ${submittedFrom}, which is not on this machine, so it is compared with ${root}.`);
  } else if (root !== undefined && root !== here.root && !`${cwd}/`.startsWith(`${root}/`)) {
    note(`The run is compared with ${root}, which it came from.`);
  }
  const files = Object.entries(job.files ?? {}).filter(([, source]) => existsSync(source));
  return { root, files: Object.fromEntries(files), exclude: Object.keys(job.links ?? {}) };
}

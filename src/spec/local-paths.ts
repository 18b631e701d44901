import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { mapValues } from './merge.js';
import type { Spot } from './origin.js';
import { missingFileHint } from './text-file.js';
import type { Job } from './types.js';

const PROJECT_FILES = ['sortie.yaml', 'sortie.yml'];

export function localPath(folder: string, path: string): string {
  return /^~(\/|$)/.test(path) ? join(homedir(), path.slice(1)) : resolve(folder, path);
}

/** The nearest folder with a sortie.yaml, else the git root, else `cwd`. */
export function findProject(cwd: string): { root: string; file?: string } {
  let gitRoot: string | undefined;
  for (let folder = cwd; ; folder = dirname(folder)) {
    const file = PROJECT_FILES.map((name) => join(folder, name)).find((path) => existsSync(path));
    if (file) return { root: folder, file };
    if (!gitRoot && existsSync(join(folder, '.git'))) gitRoot = folder;
    if (folder === dirname(folder)) return { root: gitRoot ?? cwd };
  }
}

/** The job with its local paths made absolute, taking them as relative to `folder`. */
export function anchorPaths(job: Job, folder: string): Job {
  const local = (path: string) => localPath(folder, path);
  const { workdir, files, setup, sweep, image, groups, jobs } = job;
  const result = { ...job };
  if (typeof workdir === 'string') result.workdir = local(workdir);
  else if (workdir && 'local' in workdir) result.workdir = { ...workdir, local: local(workdir.local) };
  if (files) result.files = mapValues(files, local);
  if (typeof setup === 'object' && setup.inputs) result.setup = { ...setup, inputs: setup.inputs.map(local) };
  if (typeof sweep === 'string') result.sweep = local(sweep);
  if (typeof image === 'object') {
    result.image = {
      ...image,
      dockerfile: local(image.dockerfile),
      ...(image.context && { context: local(image.context) }),
    };
  } else if (image) {
    const file = imageFile(image);
    // The others may be paths on the cluster.
    if (file && !file.onCluster && !/^[/~$]/.test(file.path)) result.image = file.prefix + local(file.path);
  }
  if (groups) result.groups = mapValues(groups, (group) => anchorPaths(group, folder));
  if (jobs) result.jobs = mapValues(jobs, (each) => anchorPaths(each, folder));
  return result;
}

/** The parts of an `image` that names a file. `cluster:` in front says that the file is on the cluster. */
export function imageFile(image: string): { onCluster: boolean; prefix: string; path: string } | undefined {
  const [, cluster, prefix = '', path = ''] =
    /^(cluster:(?=[/~$a-z]))?((?:oci|docker)-archive:)?(.*)$/.exec(image) ?? [];
  const named = /^[./~$]|\.(sif|simg|tar|tar\.gz|tgz)$/i.test(path) && !path.includes('://');
  return prefix || named ? { onCluster: Boolean(cluster), prefix, path } : undefined;
}

export function checkExists(path: string, spot: Spot, kind?: 'file' | 'folder'): void {
  if (!existsSync(path)) throw spot.error(`${path} does not exist.`, missingFileHint(path));
  if (kind && statSync(path).isDirectory() !== (kind === 'folder')) {
    throw spot.error(`${path} is not a ${kind}.`, `Name a ${kind} here.`);
  }
}

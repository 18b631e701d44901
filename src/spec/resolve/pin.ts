import { existsSync } from 'node:fs';
import { basename, relative } from 'node:path';
import type { Dockerfile, Group } from '../job-types.js';
import { imageFile } from '../keys/image.js';
import { localPath } from '../local-paths.js';
import type { Job } from '../types.js';
import { mapValues } from '../validation/plain-data.js';

interface Caller {
  cwd: string;
  root: string;
  fileName?: string;
  frozen: boolean;
}

/** Writes into the job what depends on where it was submitted from. A retry then means the same from any folder. */
export function pinJob(job: Job, caller: Caller): Job {
  const name = job.name ?? defaultName(job, caller);
  return pinPaths({ ...job, name, workdir: job.workdir ?? caller.root }, caller);
}

function pinPaths(job: Job, caller: Caller): Job {
  const pinned = { ...job };
  if (typeof job.workdir === 'string') {
    pinned.workdir = { local: job.workdir, start: folderWithin(job.workdir, caller.cwd) };
  }
  if (job.image && !caller.frozen) pinned.image = pinImage(job.image, caller.cwd);
  if (job.groups) pinned.groups = mapValues(job.groups, (group) => pinPaths(group, caller) as Group);
  if (job.jobs) pinned.jobs = mapValues(job.jobs, (each) => pinPaths(each, caller));
  return pinned;
}

/** For keys that change a job which was pinned before. */
export const pinImages = (changes: Job, cwd: string): Job => pinPaths(changes, { cwd, root: cwd, frozen: false });

/** The caller's folder relative to the project's. Empty for a caller outside it. */
export function folderWithin(root: string, cwd: string): string {
  const start = relative(root, cwd);
  return /^\.\.(\/|$)/.test(start) ? '' : start;
}

/** Decides whether an image file is on this machine or on the cluster. */
function pinImage(image: string | Dockerfile, cwd: string): string | Dockerfile {
  const file = imageFile(image);
  if (!file || file.onCluster) return image;
  const local = localPath(cwd, file.path);
  return existsSync(local) ? file.prefix + local : `cluster:${image}`;
}

/** From the job file, else a Python module, a script or the program in the command, else the project's folder. */
function defaultName({ run = [] }: Job, { fileName, root }: Caller): string {
  const words = typeof run === 'string' ? run.split(/\s+/) : run;
  const script = words.find((word) => /^[\w./][^\s=]*\.(py|sh|bash|[cm]?[jt]s|r|jl|rb|pl|lua|ipynb)$/i.test(word));
  const module = /python/.test(words[0] ?? '') && words[1] === '-m' ? words[2]?.split('.').at(-1) : undefined;
  const program = words.find((word) => word && !word.includes('='));
  const file = fileName ?? module ?? script ?? (/^[\w./+-]+$/.test(program ?? '') ? program : undefined);
  return file ? nameOfFile(file) : asName(basename(root));
}

export const nameOfFile = (path: string): string => asName(basename(path).replace(/(?<=.)\.[a-z]\w*$/i, ''));
const asName = (text: string) => text.replace(/\p{Cc}/gu, '').trim() || 'job';

import { basename, relative } from 'node:path';
import { pinImage } from './image.js';
import { mapValues } from './merge.js';
import type { Job } from './types.js';

interface Caller {
  cwd: string;
  root: string;
  fileName?: string;
  frozen: boolean;
}

/** Writes into the job all that depends on where it was submitted from, so that it means the same anywhere. */
export function pinJob(job: Job, caller: Caller): Job {
  const name = job.name ?? defaultName(job, caller);
  return pinPlaces({ ...job, name, workdir: job.workdir ?? caller.root }, caller);
}

function pinPlaces(job: Job, caller: Caller): Job {
  const pinned = { ...job };
  if (typeof job.workdir === 'string') {
    const start = relative(job.workdir, caller.cwd);
    pinned.workdir = { local: job.workdir, start: /^\.\.(\/|$)/.test(start) ? '' : start };
  }
  if (job.image && !caller.frozen) pinned.image = pinImage(job.image, caller.cwd);
  if (job.groups) pinned.groups = mapValues(job.groups, (group) => pinPlaces(group, caller));
  if (job.jobs) pinned.jobs = mapValues(job.jobs, (each) => pinPlaces(each, caller));
  return pinned;
}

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

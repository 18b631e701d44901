// Jobs that work in a folder of the user's on the cluster: `here`, `remote:.` and `sync`.

import { join } from 'node:path';
import { SortieError } from '../../core/errors.js';
import type { ClusterSpec } from '../resolved.js';
import type { Job } from '../types.js';
import { mapValues } from '../validation/plain-data.js';
import { objectOrigin, type SourceLocation } from '../validation/source-location.js';
import { type Layer, readLayer } from './layers.js';
import { folderWithin } from './pin.js';

interface Caller {
  cwd: string;
  root: string;
  frozen: boolean;
  /** `--sync` was given. */
  sync?: boolean;
}

const SBATCH_VARIABLES = { partition: 'SBATCH_PARTITION', account: 'SBATCH_ACCOUNT', qos: 'SBATCH_QOS' };

/** Gives a job that `pinJob` has pinned, and each job of a pipeline, the folder on the cluster that it works in. */
export function placeInFolder(job: Job, caller: Caller, cluster: ClusterSpec, where: SourceLocation): Job {
  const parts = Object.values(job.jobs ?? {});
  if (cluster.ssh && [job, ...parts].some(({ here }) => here)) throw notOnClusterError(cluster, caller, where);
  if (caller.frozen) return job;

  const place = (here: Job['here'], workdir: Job['workdir']): Job['workdir'] => {
    if (isRemote(workdir)) return pinRemote(workdir, caller, cluster);
    if (!here) return workdir;
    return { remote: literalPath(typeof workdir === 'object' ? join(workdir.local, workdir.start ?? '') : caller.cwd) };
  };
  const placePart = (part: Job): Job => {
    if (part.here === undefined && part.workdir === undefined) return part;
    return { ...part, workdir: place(part.here ?? job.here, part.workdir ?? job.workdir) };
  };
  const placed = { ...job, workdir: place(job.here, job.workdir) };
  // sbatch's --chdir leaves this variable at the folder that the script was submitted from.
  if (job.here && job.script && isRemote(placed.workdir) && placed.workdir.remote !== literalPath(caller.cwd)) {
    placed.env = { SLURM_SUBMIT_DIR: caller.cwd, ...job.env };
  }
  if (job.jobs) placed.jobs = mapValues(job.jobs, placePart);
  if (caller.sync && ![job, ...parts].some(({ workdir }) => isRemote(workdir))) {
    throw new SortieError('usage', '--sync needs a folder on the cluster to bring up to date.', {
      hint: 'Name it with --workdir remote:PATH. Without --sync, a run gets a copy of the project as it is now.',
    });
  }
  return placed;
}

type RemoteWorkdir = Extract<Job['workdir'], { remote: string }>;

const isRemote = (workdir: Job['workdir']): workdir is RemoteWorkdir =>
  typeof workdir === 'object' && 'remote' in workdir;

function pinRemote(workdir: RemoteWorkdir, { cwd, root, sync }: Caller, cluster: ClusterSpec): RemoteWorkdir {
  const remote = fromCurrentFolder(workdir.remote, cwd, cluster);
  if (!(sync ?? workdir.sync)) return { remote };
  const local = workdir.local ?? root;
  return { remote, sync: true, local, start: workdir.start || folderWithin(local, cwd) };
}

/** On a login node, a path that starts with `.` or `..` is from the current folder. Any other stays as it is. */
export function fromCurrentFolder(path: string, cwd: string, { ssh }: ClusterSpec): string {
  return !ssh && /^\.\.?(\/|$)/.test(path) ? untrimmable(join(literalPath(cwd), path)) : path;
}

/** A real folder's path, written so that the cluster finds no variable in it and nothing trims it. */
export function literalPath(folder: string): string {
  if (/\p{Cc}/u.test(folder)) {
    throw new SortieError('invalid_job', `The path ${JSON.stringify(folder)} holds a control character.`, {
      hint: 'Rename the folder, or run in a link to it with --workdir remote:PATH.',
    });
  }
  // The cluster turns this default value back into a $.
  return untrimmable(folder.replace(/\$(?=[\w{])/g, () => '${_SORTIE_UNSET:-$}'));
}

const untrimmable = (folder: string) => folder.replace(/\s$/, '$&/');

/**
 * Adds what this shell's variables tell sbatch, so that the job is checked against the partition that it will get.
 * As under sbatch, they override a batch script's directives. Anything else that states the key overrides them.
 */
export function withSbatchVariables(layers: Layer[], { flags, cwd, frozen }: Caller & { flags: Layer }): Layer[] {
  if (frozen || ![...layers, flags].findLast(({ job }) => job.here !== undefined)?.job.here) return layers;
  const stated = Object.entries(SBATCH_VARIABLES).flatMap(([key, name]) =>
    process.env[name] ? readLayer({ [key]: process.env[name] }, objectOrigin('invalid_job', name), cwd) : [],
  );
  const hasScript = layers.some(({ job }) => job.script);
  return hasScript ? [...layers, ...stated] : [...stated, ...layers];
}

function notOnClusterError({ name }: ClusterSpec, { frozen }: Caller, where: SourceLocation): SortieError {
  if (frozen) {
    return new SortieError('usage', `This run takes its environment from a shell on the login node of ${name}.`, {
      hint: 'Give this command there. A retry with --no-here uses your login environment instead.',
    });
  }
  return where
    .at('here')
    .error(
      `--here needs a shell on the cluster, and ${name} is reached over SSH.`,
      'Run sortie on its login node, or use a folder there with --workdir remote:PATH --sync.',
    );
}

// Suggests working in place to those for whom a copy of the project is likely a surprise.
import { hasCode, SortieError } from '../../core/errors.js';
import type { ClusterSpec, JobSpec } from '../../spec/resolved.js';

const HERE = "--here runs in this folder with this shell's environment, as sbatch does, and copies nothing.";

export function inPlaceNotes(job: JobSpec, cluster: ClusterSpec): string[] {
  const copied = [job, ...job.jobs].filter(({ script, workdir }) => script && workdir.kind === 'ship');
  const notes: string[] = [];
  // `here: false` shows that the user knows.
  if (!cluster.ssh && copied.some(({ here }) => here === undefined)) {
    notes.push(`The script runs in a copy of the project, with your login environment. ${HERE}`);
  }
  if (copied.some(({ script, folder }) => script?.array !== undefined && folder === undefined)) {
    notes.push(
      "Each task of the array gets a folder of its own, so none sees another's files, and neither does a later job. " +
        'For one folder, use --folder shared, --here on the login node, or --workdir remote:PATH --sync.',
    );
  }
  return notes;
}

/** A project that is too large to ship need not be shipped if it is on the cluster already. */
export function withHereHint(error: unknown, cluster: ClusterSpec): unknown {
  if (cluster.ssh || !hasCode(error, 'too_large')) return error;
  return new SortieError('too_large', error.message, { hint: `${HERE}\n${error.hint}`, cause: error });
}

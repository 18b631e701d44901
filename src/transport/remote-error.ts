import { type ErrorCode, SortieError } from '../errors.js';

/** Turns what a failed operation wrote to stderr into an error. `fail` on the cluster writes `!CODE\tMESSAGE\tHINT`. */
export function remoteError(stderr: string, status: number): SortieError {
  const full = /No space left on device|Disk quota exceeded/.exec(stderr);
  if (full) {
    return new SortieError('disk_full', `The cluster's disk or your quota there is full (${full[0]}).`, {
      hint: 'Earlier runs are intact. Free space with `sortie rm --older-than 30d`, or move `root` to scratch space.',
    });
  }
  const stated = /^!(\w+)\t([^\t]*)\t(.*)$/m.exec(stderr);
  if (stated) return new SortieError(stated[1] as ErrorCode, stated[2] ?? '', { hint: stated[3] || undefined });
  const detail = stderr.trim().split('\n').slice(-5).join('\n') || `exit code ${status}`;
  return new SortieError('cluster_error', `A step on the cluster failed: ${detail}`, {
    hint: '`sortie cluster check` tests the connection, Slurm and the root folder.',
  });
}

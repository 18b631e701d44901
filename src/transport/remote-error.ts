import { type ErrorCode, SortieError } from '../core/errors.js';

/** Makes an error from a failed operation's stderr. The bash side reports a known failure as `!CODE\tMESSAGE\tHINT`. */
export function remoteError(stderr: string, status: number): SortieError {
  const diskFull = /No space left on device|Disk quota exceeded/.exec(stderr);
  if (diskFull) {
    return new SortieError('disk_full', `The cluster's disk or your quota there is full (${diskFull[0]}).`, {
      hint: 'Earlier runs are intact. Free space with `sortie rm --older-than 30d`, or move `root` to scratch space.',
    });
  }
  const [, code, message = '', hint] = /^!(\w+)\t([^\t]*)\t(.*)$/m.exec(stderr) ?? [];
  if (code) return new SortieError(code as ErrorCode, message, { hint: hint || undefined });
  const detail = stderr.trim().split('\n').slice(-5).join('\n') || `exit code ${status}`;
  return new SortieError('cluster_error', `A step on the cluster failed: ${detail}`, {
    hint: '`sortie cluster check` tests the connection, Slurm and the root folder.',
  });
}

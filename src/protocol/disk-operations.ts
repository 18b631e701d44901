// The operations that label runs, measure the store and delete files of runs (remote/agent/label.sh, disk.sh, remove.sh).
import { each, flag, id, number, optional, records, text } from './arguments.js';
import { declareOperations } from './operation.js';
import * as reply from './replies.js';

/** For the paths within a working copy. It is POSIX extended, and escaped for `printf %b`. */
const regex = text;

export const diskOperations = declareOperations({
  /** Adds the lines to each run's journal. The reply names the runs to keep that an `rm` is still at work on. */
  label: {
    kind: 'commit',
    idempotent: true,
    args: { runs: records({ run: id, keeps: flag, lines: text }) },
    reply: reply.lines,
  },
  /** Prints size records of the packs, and then of these folders of the store. Without any, of all the rest. */
  diskUsage: { kind: 'stream', idempotent: true, args: { folders: each(id) }, reply: reply.nothing },
  /** `RUN FOLDER` for each shared build that no other run uses. RUN is the last of these to use it, or is empty. */
  unsharedBuilds: { kind: 'op', idempotent: true, args: { runs: each(id) }, reply: reply.lines },
  /** Prints size records of the files that `removeFiles` would delete. */
  madeFiles: { kind: 'stream', idempotent: true, args: { regex, runs: each(id) }, reply: reply.nothing },
  /** Like `remove`, with the same checks and reply. But it deletes only the files that the runs made and that match. */
  removeFiles: {
    kind: 'commit',
    idempotent: true,
    args: { regex, olderThanSeconds: optional(number), runs: records({ run: id, submission: number, top: id }) },
    reply: reply.lines,
  },
});

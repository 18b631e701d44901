// The operations that label runs and measure the store (remote/agent/label.sh, disk.sh).
import { each, flag, id, records, text } from './arguments.js';
import { declareOperations } from './operation.js';
import * as reply from './replies.js';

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
});

import { JOB_FLAGS, jobFromFlags } from '../../spec/flags.js';
import { type Command, flag } from '../command.js';
import { find } from '../find-runs.js';
import { followOrDetach } from '../follow.js';
import { showTransfer } from '../show/progress.js';
import { DETACH, DOTENV, explainInterruptedSubmission, type SubmitFlags } from '../submission.js';

const SWEEP_FLAG = /^--(sweep|sweep-file|samples|sample-seed) /;

export default {
  arguments: ['<ref>'],
  details:
    'The sweep may be finished or live. Without --sweep or --sweep-file, sortie reads its table file again. With ' +
    'taskId, a row whose values have changed runs again. In a pipeline, so does all that depends on these tasks.',
  flags: [
    flag('--sync', "take the project's current code, and the current batch script or run of the run's file"),
    DETACH,
    DOTENV,
  ],
  jobFlags: JOB_FLAGS.filter(({ flags }) => SWEEP_FLAG.test(flags)),
  makesSandbox: true,
  exitsWithJobCode: true,
  async action(context) {
    const { args, flags, signal } = context;
    const { sweep, samples, sampleSeed } = jobFromFlags(flags);
    const { run } = await find(context, args[0]);
    const { sync, dotenv } = flags;
    const { attempt } = run.snapshot;
    const options = { sweep, samples, sampleSeed, sync, dotenv, onProgress: showTransfer, signal };
    await run.extend(options).catch(explainInterruptedSubmission);
    const hasNothingToShow = run.snapshot.done && run.snapshot.attempt === attempt;
    return followOrDetach(context, run, hasNothingToShow ? 'none' : 'latest');
  },
} satisfies Command<SubmitFlags & { sync?: boolean }>;

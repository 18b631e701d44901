import { JOB_FLAGS, jobFromFlags } from '../../spec/flags.js';
import { type Command, flag } from '../command.js';
import { followOrDetach } from '../follow.js';
import { find } from '../refs.js';
import { showTransfer } from '../show/progress.js';
import { DETACH, DOTENV, explainInterruptedSubmission, type SubmitFlags } from '../submission.js';

export default {
  arguments: ['<ref>'],
  details:
    'The run keeps its id, its folder and so its checkpoints. Of a sweep, only the tasks that did not complete run ' +
    'again. Job flags change the request, as in: sortie retry train --memory 64G',
  flags: [flag('--sync', "take today's code instead of the frozen copy"), DETACH, DOTENV],
  jobFlags: JOB_FLAGS,
  makesSandbox: true,
  givesJobCode: true,
  async action(context) {
    const { args, flags, signal } = context;
    const changes = jobFromFlags(flags);
    const { run } = await find(context, args[0]);
    const options = { sync: flags.sync, changes, dotenv: flags.dotenv, onProgress: showTransfer, signal };
    return followOrDetach(context, await run.retry(options).catch(explainInterruptedSubmission));
  },
} satisfies Command<SubmitFlags & { sync?: boolean }>;

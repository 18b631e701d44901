import { JOB_FLAGS, jobFromFlags } from '../../spec/flags.js';
import { type Command, flag, repeatableFlag } from '../command.js';
import { find } from '../find-runs.js';
import { followOrDetach } from '../follow.js';
import { showTransfer } from '../show/progress.js';
import { DETACH, DOTENV, explainInterruptedSubmission, REBUILD, type SubmitFlags } from '../submission.js';

export default {
  arguments: ['<ref>'],
  details:
    'The run keeps its id and its folder, so its checkpoints are still there. In a sweep, only the tasks that did ' +
    'not complete run again. Job flags change the request, as in: sortie retry train --memory 64G',
  flags: [
    repeatableFlag('--task <tasks>', 'run exactly these tasks again, also completed ones, such as 3,7-9,s12'),
    flag('--sync', "upload the project's current code, instead of reusing the copy that was submitted"),
    REBUILD,
    DETACH,
    DOTENV,
  ],
  jobFlags: JOB_FLAGS,
  makesSandbox: true,
  exitsWithJobCode: true,
  async action(context) {
    const { args, flags, signal } = context;
    const changes = jobFromFlags(flags);
    const { run } = await find(context, args[0]);
    const { sync, rebuild, dotenv, task } = flags;
    const options = { task, sync, rebuild, changes, dotenv, onProgress: showTransfer, signal };
    return followOrDetach(
      context,
      await run.retry(options).catch(explainInterruptedSubmission),
      task ? 'latest' : 'all',
    );
  },
} satisfies Command<SubmitFlags & { sync?: boolean; task?: string[] }>;

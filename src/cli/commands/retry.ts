import { JOB_FLAGS, jobFromFlags } from '../../spec/flags.js';
import { type Command, flag, repeatableFlag } from '../command.js';
import { find } from '../find-runs.js';
import { followOrDetach } from '../follow.js';
import { showTransfer } from '../show/progress.js';
import { DETACH, DOTENV, explainInterruptedSubmission, REBUILD, type SubmitFlags } from '../submission.js';

export default {
  arguments: ['<ref>', '[file]'],
  words: '[-- word...]',
  details:
    'The run keeps its id and its folder, so its checkpoints are still there. In a sweep, only the tasks that did ' +
    'not complete run again. Job flags change the request, as in: sortie retry train --memory 64G. The ' +
    'words after -- replace the command. A file implies --sync, and the command is then taken from that file.',
  flags: [
    repeatableFlag('--task <tasks>', 'run exactly these tasks again, also completed ones, such as 3,7-9,s12'),
    flag('--sync', "take the project's current code, and the current batch script or run of the run's file"),
    REBUILD,
    DETACH,
    DOTENV,
  ],
  jobFlags: JOB_FLAGS,
  takesSbatchFlags: true,
  makesSandbox: true,
  exitsWithJobCode: true,
  async action(context) {
    const { args, words, flags, signal } = context;
    const changes = jobFromFlags(flags);
    const { run } = await find(context, args[0]);
    const { sync, rebuild, dotenv, task, sbatchArgs } = flags;
    const options = {
      task,
      sync,
      file: args[1],
      words,
      rebuild,
      changes,
      sbatchArgs,
      dotenv,
      onProgress: showTransfer,
      signal,
    };
    return followOrDetach(
      context,
      await run.retry(options).catch(explainInterruptedSubmission),
      task ? 'latest' : 'all',
    );
  },
} satisfies Command<SubmitFlags & { sync?: boolean; task?: string[] }>;

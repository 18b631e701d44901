import { errorColors } from '../colors.js';
import { type Command, flag, overridableFlag, repeatableFlag } from '../command.js';
import { explainInterruption } from '../errors.js';
import { exitCodeOfRuns } from '../exit-codes.js';
import { findRuns, handlesOf, listExperiments, requireRefsOrExperiment } from '../find-runs.js';
import { checkedDuration } from '../flag-values.js';
import { showStatusUntilDone } from '../show/live-status.js';
import { progressBar } from '../show/progress.js';
import { describeEnd } from '../show/run-report.js';
import { type Selected, selectTasks, taskFlag } from '../tasks.js';
import { printJson, printToStderr, setStatusLine } from '../terminal.js';

export default {
  arguments: ['[ref...]'],
  details: 'With several runs, the exit code is that of the first one that failed.',
  flags: [
    taskFlag('wait for'),
    flag('--children', 'also wait for the jobs that the run submits with sbatch; their failures count'),
    overridableFlag('--timeout <duration>', 'give up after this long, with exit code 124; the runs carry on'),
    repeatableFlag('--experiment <label>', 'wait for every run of this experiment'),
  ],
  exitsWithJobCode: true,
  async action(context) {
    const { args, flags, signal } = context;
    requireRefsOrExperiment('wait', args, flags.experiment);
    const { children } = flags;
    const timeout = checkedDuration('--timeout', flags.timeout);
    const found =
      flags.experiment === undefined
        ? await findRuns(context, args)
        : await handlesOf(context, await listExperiments(context, flags.experiment));
    const runs = await selectTasks(found, flags.task);

    const isSingle = runs.length === 1;
    const finished = new AbortController();
    const stop = AbortSignal.any([signal, finished.signal]);
    let ended = 0;
    const showCount = () => {
      if (!isSingle) setStatusLine(`${progressBar(ended, runs.length)} ${ended}/${runs.length} ended`);
    };
    const waitFor = async ({ run, task: number, taskId }: Selected) => {
      // Errors of the status display are dropped, because waiting reports the same ones.
      if (isSingle && !run.snapshot.done) showStatusUntilDone(run, stop).catch(() => {});
      const end = await run.wait({ timeout, children, signal: stop });
      // Only a detailed status has the hints and the last lines.
      const status = isSingle && end.state !== 'completed' ? await run.status({ signal }) : end;
      if (!flags.json) {
        const task = taskId ?? number;
        for (const line of describeEnd(status, errorColors, { lastLines: isSingle, task, children }))
          printToStderr(line);
      }
      ended++;
      showCount();
      return status;
    };
    showCount();
    const statuses = await Promise.all(runs.map(waitFor))
      .catch(explainInterruption('Stopped waiting; nothing was cancelled.', '`sortie ls` shows what is still live.'))
      .finally(() => finished.abort());
    if (flags.json) await printJson(statuses);
    return exitCodeOfRuns(...statuses.flatMap((status) => [status, ...((children && status.childJobs) || [])]));
  },
} satisfies Command<{ task?: string[]; children?: boolean; timeout?: string; experiment?: string[] }>;

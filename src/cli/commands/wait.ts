import type { Run } from '../../api/types.js';
import { errorColors } from '../colors.js';
import { type Command, flag } from '../command.js';
import { explainInterruption } from '../errors.js';
import { exitCodeOfRuns } from '../exit-codes.js';
import { findRuns, handlesOf, listExperiment, requireRefsOrExperiment } from '../find-runs.js';
import { checkedDuration } from '../flag-values.js';
import { showStatusUntilDone } from '../show/live-status.js';
import { progressBar } from '../show/progress.js';
import { describeEnd } from '../show/run-report.js';
import { printJson, printToStderr, setStatusLine } from '../terminal.js';

export default {
  arguments: ['[ref...]'],
  details: 'With several runs, the exit code is that of the first one that failed.',
  flags: [
    flag('--timeout <duration>', 'give up after this long, with exit code 124; the runs carry on'),
    flag('--experiment <label>', 'wait for every run of this experiment'),
  ],
  exitsWithJobCode: true,
  async action(context) {
    const { args, flags, signal } = context;
    requireRefsOrExperiment('wait', args, flags.experiment);
    const timeout = checkedDuration('--timeout', flags.timeout);
    const runs =
      flags.experiment === undefined
        ? await findRuns(context, args)
        : await handlesOf(context, await listExperiment(context, flags.experiment));

    const isSingle = runs.length === 1;
    const finished = new AbortController();
    const stop = AbortSignal.any([signal, finished.signal]);
    let ended = 0;
    const showCount = () => {
      if (!isSingle) setStatusLine(`${progressBar(ended, runs.length)} ${ended}/${runs.length} ended`);
    };
    const waitFor = async (run: Run) => {
      // Errors of the status display are dropped, because waiting reports the same ones.
      if (isSingle && !run.snapshot.done) showStatusUntilDone(run, stop).catch(() => {});
      const end = await run.wait({ timeout, signal: stop });
      // Only a detailed status has the hints and the last lines.
      const status = isSingle && end.state !== 'completed' ? await run.status({ signal }) : end;
      if (!flags.json) {
        for (const line of describeEnd(status, errorColors, { lastLines: isSingle })) printToStderr(line);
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
    return exitCodeOfRuns(...statuses);
  },
} satisfies Command<{ timeout?: string; experiment?: string }>;

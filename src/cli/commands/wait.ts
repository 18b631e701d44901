import type { Run } from '../../client/api.js';
import { type Command, flag } from '../command.js';
import { exitCodeOf, ifInterrupted } from '../exit.js';
import { findEach, handleOf, listExperiment, needRefsOrExperiment } from '../refs.js';
import { bar } from '../show/progress.js';
import { describeEnd } from '../show/run-report.js';
import { showChanges } from '../show/waiting.js';
import { errorColors, printJson, say, showLive } from '../terminal.js';
import { duration } from '../values.js';

export default {
  arguments: ['[ref...]'],
  details: 'Of several runs, the first that failed gives the exit code.',
  flags: [
    flag('--timeout <duration>', 'give up after this long, with exit code 124; the runs carry on'),
    flag('--experiment <label>', 'every run of this experiment'),
  ],
  givesJobCode: true,
  async action(context) {
    const { args, flags, signal } = context;
    needRefsOrExperiment('wait', args, flags.experiment);
    const timeout = duration('--timeout', flags.timeout);
    const runs =
      flags.experiment === undefined
        ? await findEach(context, args)
        : await Promise.all((await listExperiment(context, flags.experiment)).map((each) => handleOf(context, each)));

    const over = new AbortController();
    const stop = AbortSignal.any([signal, over.signal]);
    let ended = 0;
    const showCount = () => runs.length > 1 && showLive(`${bar(ended, runs.length)} ${ended}/${runs.length} ended`);
    const waitFor = async (run: Run) => {
      // The wait itself reports whatever goes wrong with the connection.
      if (runs.length === 1 && !run.snapshot.done) showChanges(run, stop).catch(() => {});
      const end = await run.wait({ timeout, signal: stop });
      // Only a detailed status has the hints and the last lines.
      const status = runs.length === 1 && end.state !== 'completed' ? await run.status({ signal }) : end;
      if (!flags.json) for (const line of describeEnd(status, errorColors, { lastLines: runs.length === 1 })) say(line);
      ended++;
      showCount();
      return status;
    };
    showCount();
    const statuses = await Promise.all(runs.map(waitFor))
      .catch(ifInterrupted('Stopped waiting; nothing was cancelled.', '`sortie ls` shows what is still live.'))
      .finally(() => over.abort());
    if (flags.json) await printJson(statuses);
    return exitCodeOf(...statuses);
  },
} satisfies Command<{ timeout?: string; experiment?: string }>;

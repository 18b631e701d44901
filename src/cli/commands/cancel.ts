import type { Run } from '../../client/api.js';
import { parseSignal } from '../../spec/units.js';
import { type Command, type Context, flag } from '../command.js';
import { distinct, find, handleOf, listExperiment, liveNamesakes, needRefsOrExperiment } from '../refs.js';
import { stateWord } from '../show/words.js';
import { note, printJson } from '../terminal.js';
import { parsed, wholeNumber } from '../values.js';

type Flags = { task?: string; signal?: string; experiment?: string; all?: boolean };

export default {
  arguments: ['[ref...]'],
  flags: [
    flag('--task <index>', 'only this task of a sweep'),
    flag('-s, --signal <signal>', 'only send this signal, such as USR1'),
    flag('--experiment <label>', 'every live run of this experiment'),
    flag('--all', 'every live run that shares the name'),
  ],
  async action(context) {
    const { args, flags } = context;
    needRefsOrExperiment('cancel', args, flags.experiment);
    const options = { task: wholeNumber('--task', flags.task), signal: context.signal };
    const signalName = parsed('--signal', flags.signal, parseSignal);
    const cancel = async (run: Run) => {
      const wasDone = run.snapshot.done;
      const status = await (signalName ? run.kill(signalName, options) : run.cancel(options));
      const target = options.task === undefined ? run.id : `task ${options.task} of ${run.id}`;
      if (wasDone) note(`${run.id} had ended already: ${stateWord(status.state)}.`);
      else note(signalName ? `Sent ${signalName} to ${target}.` : `Cancelled ${target}.`);
      return status;
    };
    const runs = await targets(context);
    if (!runs.length) note(`Every run of ${flags.experiment} has ended already.`);
    // One that fails must not keep the others from being cancelled.
    const pending = runs.map(cancel);
    await Promise.allSettled(pending);
    const statuses = await Promise.all(pending);
    if (flags.json) await printJson(statuses);
  },
} satisfies Command<Flags>;

async function targets(context: Context<Flags>): Promise<Run[]> {
  const { experiment, all } = context.flags;
  if (experiment !== undefined) {
    const live = (await listExperiment(context, experiment)).filter(({ done }) => !done);
    return Promise.all(live.map((status) => handleOf(context, status)));
  }
  const named = context.args.map(async (ref) => {
    const found = await find(context, ref);
    const others = (await liveNamesakes(context, found, all)).filter(({ id }) => id !== found.run.id);
    if (!all && others[0]) note(`The older run ${others[0].id} is still live; name it, or add --all.`);
    if (!all || !others.length) return [found];
    const more = await Promise.all(others.map(async (status) => ({ ...found, run: await handleOf(context, status) })));
    return found.run.snapshot.done ? more : [found, ...more];
  });
  return distinct((await Promise.all(named)).flat());
}

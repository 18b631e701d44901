import type { Found } from '../../api/find-run.js';
import type { Run } from '../../api/types.js';
import { parseSignal } from '../../spec/units.js';
import { type Command, type Context, flag } from '../command.js';
import {
  distinctRuns,
  find,
  handlesOf,
  listExperiment,
  liveRunsWithSameName,
  requireRefsOrExperiment,
} from '../find-runs.js';
import { parseFlag, wholeNumber } from '../flag-values.js';
import { stateWord } from '../show/states.js';
import { note, printJson } from '../terminal.js';

type Flags = { task?: string; signal?: string; experiment?: string; all?: boolean };

export default {
  arguments: ['[ref...]'],
  details: 'A ref is a run id, a name, a Slurm id or CLUSTER:REF. Logs and files stay until `sortie rm`.',
  flags: [
    flag('--task <index>', 'cancel only this task of a sweep'),
    flag('-s, --signal <signal>', 'send this signal, such as USR1, instead of cancelling'),
    flag('--experiment <label>', 'cancel every live run of this experiment'),
    flag('--all', 'cancel every live run with the given name'),
  ],
  async action(context) {
    const { args, flags } = context;
    requireRefsOrExperiment('cancel', args, flags.experiment);
    const options = { task: wholeNumber('--task', flags.task), signal: context.signal };
    const signalName = parseFlag('--signal', flags.signal, parseSignal);
    const cancel = async (run: Run) => {
      const wasDone = run.snapshot.done;
      const status = await (signalName ? run.kill(signalName, options) : run.cancel(options));
      const target = options.task === undefined ? run.id : `task ${options.task} of ${run.id}`;
      if (wasDone) note(`${run.id} had ended already: ${stateWord(status.state)}.`);
      else if (signalName) note(`Sent ${signalName} to ${target}.`);
      else note(`Cancelled ${target}.`);
      return status;
    };
    const runs = await findTargets(context);
    if (!runs.length) note(`Every run of ${flags.experiment} has ended already.`);
    // Every request gets to finish before the first error ends the command.
    const requests = runs.map(cancel);
    await Promise.allSettled(requests);
    const statuses = await Promise.all(requests);
    if (flags.json) await printJson(statuses);
  },
} satisfies Command<Flags>;

async function findTargets(context: Context<Flags>): Promise<Run[]> {
  const { experiment } = context.flags;
  if (experiment !== undefined) {
    const runs = await listExperiment(context, experiment);
    const live = runs.filter(({ done }) => !done);
    return handlesOf(context, live);
  }
  const found = await Promise.all(context.args.map((ref) => findByRef(context, ref)));
  return distinctRuns(found.flat());
}

/** The run that the ref means. With --all, every live run that has its name. */
async function findByRef(context: Context<Flags>, ref: string): Promise<Found[]> {
  const { all } = context.flags;
  const found = await find(context, ref);
  const live = await liveRunsWithSameName(context, found, all);
  const others = live.filter(({ id }) => id !== found.run.id);
  if (!others[0]) return [found];
  if (!all) {
    note(`The older run ${others[0].id} is still live; name it, or add --all.`);
    return [found];
  }
  const alsoFound = (await handlesOf(context, others)).map((run) => ({ ...found, run }));
  return found.run.snapshot.done ? alsoFound : [found, ...alsoFound];
}

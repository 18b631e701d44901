import type { RunState } from '../../client/types.js';
import { closest } from '../../spec/suggest.js';
import { type Command, flag } from '../command.js';
import { rememberRuns } from '../recent-runs.js';
import { note, print, printJson } from '../terminal.js';
import { duration, usage } from '../values.js';

const STATES: RunState[] = [
  'pending',
  'running',
  'suspended',
  'completed',
  'failed',
  'cancelled',
  'timeout',
  'out_of_memory',
  'node_failed',
  'preempted',
  'unknown',
];

export default {
  details: 'Live runs, the last 20 that ended and your other Slurm jobs, on every cluster, newest first.',
  flags: [
    flag('-a, --all', 'every run, and the jobs that accounting remembers'),
    flag('--since <duration>', 'reach back this far, such as 30d'),
    flag('--state <states>', 'only these states, with commas between'),
    flag('--experiment <label>', 'only this experiment'),
    flag('--name <name>', 'only runs of this name'),
    flag('-w, --watch', 'stay live until Ctrl-C'),
  ],
  async action({ flags, clusters, signal }) {
    const { all, experiment, name } = flags;
    const filter = { all, experiment, name, since: duration('--since', flags.since), state: statesIn(flags.state) };
    const list = () => clusters.list({ ...filter, signal });
    const withCluster = (await clusters.names()).length > 1;
    if (flags.watch)
      return (await import('../watch-runs.js')).watchRuns({ list, withCluster, clusters, json: flags.json, signal });

    const [runs, { runTable }] = await Promise.all([list(), import('../show/run-table.js')]);
    rememberRuns(runs);
    if (flags.json) return printJson(runs);
    if (runs.length) return print(await runTable(runs, { withCluster }));
    const isFiltered = experiment || name || filter.since || filter.state;
    return note(isFiltered ? 'No run matches.' : 'No runs yet. Start one with: sortie run -- hostname');
  },
} satisfies Command<{
  all?: boolean;
  since?: string;
  state?: string;
  experiment?: string;
  name?: string;
  watch?: boolean;
}>;

function statesIn(text: string | undefined): RunState[] | undefined {
  return text?.split(',').map((word) => {
    const state = STATES.find((each) => each === word.trim().toLowerCase().replace(/[ -]/g, '_'));
    if (state) return state;
    const near = closest(word, STATES);
    throw usage(
      `--state: ${JSON.stringify(word)} is not a state.`,
      near ? `Did you mean ${near}?` : `The states are ${STATES.join(', ')}.`,
    );
  });
}

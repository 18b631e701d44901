import { closest } from '../../spec/suggest.js';
import type { RunState } from '../../state/types.js';
import { type Command, flag } from '../command.js';
import { usageError } from '../errors.js';
import { checkedDuration } from '../flag-values.js';
import { rememberRuns } from '../recent-runs.js';
import { note, print, printJson } from '../terminal.js';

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

type Flags = { all?: boolean; since?: string; state?: string; experiment?: string; name?: string; watch?: boolean };

export default {
  details:
    'The list has your live runs, the last 20 that ended, and your Slurm jobs that were not submitted with ' +
    'sortie. It covers every cluster, newest first.',
  flags: [
    flag('-a, --all', "list every run, and the past jobs in Slurm's accounting"),
    flag('--since <duration>', 'reach back this far, such as 30d'),
    flag('--state <states>', 'list only these states, separated by commas'),
    flag('--experiment <label>', 'list only this experiment'),
    flag('--name <name>', 'list only runs with this name'),
    flag('-w, --watch', 'keep the list up to date until Ctrl-C'),
  ],
  async action({ flags, clusters, signal }) {
    const { all, experiment, name } = flags;
    const filter = {
      all,
      experiment,
      name,
      since: checkedDuration('--since', flags.since),
      state: parseStates(flags.state),
    };
    const list = () => clusters.list({ ...filter, signal });
    const withCluster = (await clusters.names()).length > 1;
    if (flags.watch) {
      const { watchRuns } = await import('../watch-runs.js');
      return watchRuns({ list, withCluster, clusters, json: flags.json, signal });
    }

    // The table's code loads while the request is on its way.
    const [runs, { runTable }] = await Promise.all([list(), import('../show/run-table.js')]);
    rememberRuns(runs);
    if (flags.json) return printJson(runs);
    if (runs.length) return print(await runTable(runs, { withCluster }));
    const isFiltered = experiment || name || filter.since || filter.state;
    return note(isFiltered ? 'No run matches.' : 'No runs yet. Start one with: sortie run -- hostname');
  },
} satisfies Command<Flags>;

function parseStates(text: string | undefined): RunState[] | undefined {
  return text?.split(',').map((word) => {
    const normalized = word.trim().toLowerCase().replace(/[ -]/g, '_');
    const state = STATES.find((each) => each === normalized);
    if (state) return state;
    const near = closest(word, STATES);
    throw usageError(
      `--state: ${JSON.stringify(word)} is not a state.`,
      near ? `Did you mean ${near}?` : `The states are ${STATES.join(', ')}.`,
    );
  });
}

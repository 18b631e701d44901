import { type ClusterSet, newestFirst } from '../../api/cluster-set.js';
import type { ListOptions } from '../../api/types.js';
import type { RunStatus } from '../../state/types.js';
import { type Command, flag, repeatableFlag } from '../command.js';
import { checkedDuration, parseStates } from '../flag-values.js';
import { rememberRuns } from '../recent-runs.js';
import { note, print, printJson } from '../terminal.js';

type Flags = {
  all?: boolean;
  since?: string;
  state?: string[];
  experiment?: string[];
  name?: string[];
  watch?: boolean;
};

export default {
  details:
    'The list has your live runs, the last 20 that ended, and your Slurm jobs that were not submitted with ' +
    'sortie. It covers every cluster, newest first.',
  flags: [
    flag('-a, --all', "list every run, and the past jobs in Slurm's accounting"),
    flag('--since <duration>', 'reach back this far, such as 30d'),
    repeatableFlag('--state <states>', 'list only these states, separated by commas'),
    repeatableFlag('--experiment <label>', 'list only this experiment'),
    repeatableFlag('--name <name>', 'list only runs with this name'),
    flag('-w, --watch', 'keep the list up to date until Ctrl-C'),
  ],
  showsEveryCluster: true,
  async action({ flags, clusters, signal }) {
    const { all, experiment, name } = flags;
    const filter = {
      all,
      since: checkedDuration('--since', flags.since),
      state: parseStates(flags.state),
    };
    const list = () => listAnyOf(clusters, flags, { ...filter, signal });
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

/** The runs that have one of the names and one of the experiments, newest first. */
async function listAnyOf(clusters: ClusterSet, flags: Flags, options: ListOptions): Promise<RunStatus[]> {
  const filters = [...new Set(flags.name ?? [undefined])].flatMap((name) =>
    [...new Set(flags.experiment ?? [undefined])].map((experiment) => ({ ...options, name, experiment })),
  );
  const lists = await Promise.all(filters.map((filter) => clusters.list(filter)));
  if (lists.length === 1) return lists.flat();
  return newestFirst([...new Map(lists.flat().map((run) => [`${run.cluster}:${run.id}`, run])).values()]);
}

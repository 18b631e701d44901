import type { ComponentChildren } from 'preact';
import type { ResultRow, RunStatus } from '../../../state/types.js';
import { Card } from '../components/card.js';
import { Empty, Loading } from '../components/placeholders.js';
import { State } from '../components/state.js';
import { linkTo, linkToComparison, linkToRun } from '../data/address.js';
import { type RunKey, runPath } from '../data/api.js';
import { usePolled } from '../data/poll.js';
import { RunSize } from '../disk/run-size.js';
import { clockTime, describeCommit, elapsed, formatBytes, stateWord } from '../format.js';
import { columnsOf, formatOf } from '../sweep/columns.js';
import { Diff } from './diff.js';

type Pair<T> = [T, T];

interface Line {
  name: string;
  /** What is compared, and shown unless there are `cells`. */
  texts: string[];
  cells?: ComponentChildren[];
}

/** Two runs side by side, and what differs in their settings and code. */
export function Compare({ keys }: { keys: Pair<RunKey> }) {
  const first = usePolled<RunStatus>(runPath(keys[0]), 2000);
  const second = usePolled<RunStatus>(runPath(keys[1]), 2000);
  if (first.value && second.value) return <Comparison runs={[first.value, second.value]} />;
  const problem = first.problem ?? second.problem;
  return (
    <div class="card">
      {problem ? (
        <Empty title={problem.message}>
          <a href={linkTo({})}>See all runs</a>
        </Empty>
      ) : (
        <Loading what="both runs" lines={6} />
      )}
    </div>
  );
}

function Comparison({ runs }: { runs: Pair<RunStatus> }) {
  const [first, second] = runs;
  const results = [
    usePolled<ResultRow[]>(runPath(first, 'results'), 2000).value,
    usePolled<ResultRow[]>(runPath(second, 'results'), 2000).value,
  ];
  const lines = [...factsOf(runs), ...resultsOf(results)].filter(({ texts, cells }) => cells || texts.some(Boolean));
  return (
    <>
      <h1 class="unseen">
        {first.name} against {second.name}
      </h1>
      <Card title="Side by side" tools={<a href={linkToComparison(second, first)}>Swap</a>}>
        <table class="side-by-side">
          <thead>
            <tr>
              <td />
              {runs.map((run, at) => (
                <th key={at}>
                  <a href={linkToRun(run)}>{run.name}</a>
                  <small>
                    {run.id} on {run.cluster}
                  </small>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {lines.map(({ name, texts, cells = texts }, at) => (
              <tr key={`${name} ${at}`} class={texts[0] === texts[1] ? undefined : 'differs'}>
                <th scope="row">{name}</th>
                <td>{cells[0]}</td>
                <td>{cells[1]}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </Card>
      <Diff from={first} to={second} />
    </>
  );
}

function factsOf(runs: Pair<RunStatus>): Line[] {
  const line = (name: string, textOf: (run: RunStatus) => string | null | undefined): Line => ({
    name,
    texts: runs.map((run) => textOf(run) ?? ''),
  });
  const tally = ({ counts = {} }: RunStatus) =>
    Object.entries(counts).map(([state, amount]) => `${amount} ${stateWord(state)}`);
  return [
    { ...line('State', ({ state }) => state), cells: runs.map(({ state }, at) => <State key={at} state={state} />) },
    line('Tasks', (run) => tally(run).sort().join(', ')),
    line('Note', ({ note }) => note),
    line('Experiment', ({ experiment }) => experiment),
    {
      ...line('Command', ({ command }) => command),
      cells: runs.map(({ command }, at) => <pre key={at}>{command}</pre>),
    },
    line('Commit', ({ git }) => describeCommit(git)),
    line('Submitted', ({ submittedAt }) => submittedAt && clockTime(submittedAt)),
    line('Elapsed', elapsed),
    line('Peak memory', ({ usage }) => (usage?.peakMemoryBytes ? formatBytes(usage.peakMemoryBytes) : '')),
    { name: 'Size', texts: [], cells: runs.map((run, at) => <RunSize key={at} run={run} />) },
  ];
}

/** A line for each parameter and result. A sweep has many of each, which its own page shows. */
function resultsOf(results: (ResultRow[] | undefined)[]): Line[] {
  const rows = results.map((all) => (all?.length === 1 ? all[0] : undefined));
  const present = rows.filter((row) => row !== undefined);
  return [...columnsOf(present, 'params'), ...columnsOf(present, 'result')].map((column) => {
    const format = formatOf(present, column);
    return { name: column.name, texts: rows.map((row) => (row ? format(row) : '')) };
  });
}

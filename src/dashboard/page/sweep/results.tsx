import { useMemo } from 'preact/hooks';
import type { ResultRow, RunStatus } from '../../../state/types.js';
import { Card } from '../components/card.js';
import { Clipped } from '../components/clipped.js';
import { usePages } from '../components/pages.js';
import { Empty, Loading } from '../components/placeholders.js';
import { State } from '../components/state.js';
import { type Address, updateAddress } from '../data/address.js';
import { runPath } from '../data/api.js';
import { usePolled } from '../data/poll.js';
import { describeCommit, duration } from '../format.js';
import { type Column, columnsOf, compare, formatOf } from './columns.js';
import { ResultPlot } from './result-plot.js';

const ROWS_PER_PAGE = 200;
const STATE: Column = { key: 'state', name: 'State', read: (row) => row.state };
const ELAPSED: Column = { key: 'elapsed', name: 'Elapsed', read: (row) => row.elapsedSeconds };
/** Only where the tasks ran different code or commands. */
const CODE: Column = {
  key: 'code',
  name: 'Code',
  read: (row) => `v${row.codeVersion ?? 1} ${describeCommit(row)}`.trim(),
};
const TASK: Column = { key: 'task', name: 'Task', read: (row) => row.index };
const RUN: Column = { key: 'run', name: 'Run', read: (row) => row.run };

interface Props {
  run: RunStatus;
  address: Address;
  chosen?: number;
}

export function Results({ run, address, chosen }: Props) {
  const { value: rows, problem } = usePolled<ResultRow[]>(runPath(run, 'results'), 2000);
  const [params, results] = useMemo(() => [columnsOf(rows ?? [], 'params'), columnsOf(rows ?? [], 'result')], [rows]);
  const isSweep = run.kind === 'sweep';
  if (!isSweep && results.length === 0 && !rows?.some((row) => row.problem)) return null;
  const columns = [
    ...(run.jobs ? [RUN] : []),
    ...(params.length > 0 && run.kind !== 'job' ? [TASK] : []),
    STATE,
    ...params,
    ...results,
    ...(rows?.some((row) => row.codeVersion) ? [CODE] : []),
    ELAPSED,
  ];
  const hint = rows && results.length === 0 && (
    <span>
      None yet: a task reports by writing a JSON object to <code>$SORTIE_RESULT</code>
    </span>
  );
  return (
    <Card title="Results" tools={hint}>
      {!rows && (problem ? <Empty title={problem.message} /> : <Loading what="results" />)}
      {rows && isSweep && <ResultPlot {...{ rows, params, results, address, chosen }} />}
      {rows && <Table {...{ rows, columns, chosen }} sort={address.sort ?? ''} />}
    </Card>
  );
}

/** A cell has room for about this many characters. */
const CELL_CHARACTERS = 30;

const shorten = (text: string) => (text.length > CELL_CHARACTERS ? <Clipped text={text} /> : text);

function Table({
  rows,
  columns,
  sort,
  chosen,
}: {
  rows: ResultRow[];
  columns: Column[];
  sort: string;
  chosen?: number;
}) {
  const direction = sort.startsWith('-') ? -1 : 1;
  const sortColumn = columns.find(({ key }) => key === sort.replace(/^-/, ''));
  const sorted = useMemo(
    () => (sortColumn ? rows.toSorted((a, b) => compare(sortColumn.read(a), sortColumn.read(b), direction)) : rows),
    [rows, sort],
  );
  const [shown, more] = usePages(sorted, ROWS_PER_PAGE, 'row');
  const formats = useMemo(() => new Map(columns.map((column) => [column.key, formatOf(rows, column)])), [rows]);
  const hasProblems = rows.some((row) => row.problem);
  const cell = (column: Column, row: ResultRow) => {
    if (column === STATE) return <State state={row.state} word={row.pruned ? 'pruned' : undefined} />;
    if (column === ELAPSED) return row.elapsedSeconds === null ? '' : duration(row.elapsedSeconds);
    if (column !== TASK || chosen === undefined) return shorten(formats.get(column.key)?.(row) ?? '');
    return (
      <button
        type="button"
        class="link"
        aria-label={`Show task ${row.index}`}
        onClick={() => updateAddress({ task: row.index, attempt: '' })}
      >
        {row.index}
      </button>
    );
  };
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th
                key={column.key}
                aria-sort={column === sortColumn ? (direction > 0 ? 'ascending' : 'descending') : undefined}
              >
                <button
                  type="button"
                  class="link"
                  onClick={() => updateAddress({ sort: sort === column.key ? `-${column.key}` : column.key })}
                >
                  {shorten(column.name)}
                </button>
              </th>
            ))}
            {hasProblems && <th>Problem</th>}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr key={`${row.run}/${row.index}`} class={row.index === chosen ? 'chosen' : undefined}>
              {columns.map((column) => (
                <td
                  key={column.key}
                  class={column.key.startsWith('result.') ? 'result' : undefined}
                  title={JSON.stringify(column.read(row))}
                >
                  {cell(column, row)}
                </td>
              ))}
              {hasProblems && <td title={row.problem}>{row.problem}</td>}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </div>
  );
}

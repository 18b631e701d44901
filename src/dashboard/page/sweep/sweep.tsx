import { useMemo, useRef } from 'preact/hooks';
import type { RunStatus, TaskStatus } from '../../../state/types.js';
import { Card } from '../components/card.js';
import { inStateOrder, State } from '../components/state.js';
import { type Address, updateAddress } from '../data/address.js';
import { describeCommit, describeParameters, elapsed, stateWord, toneOf } from '../format.js';
import { Actions } from '../run/actions.js';
import { Log } from '../run/log.js';
import { Usage } from '../run/usage.js';
import { Results } from './results.js';

/** Above this many, tasks are small squares without numbers. */
const MAX_NUMBERED_TASKS = 200;

const labelOf = ({ index, id }: Pick<TaskStatus, 'index' | 'id'>) => (id === null ? `${index}` : `${index} (${id})`);

export function Sweep({ run, tasks, address }: { run: RunStatus; tasks: TaskStatus[]; address: Address }) {
  // The default task is chosen once, so that the log does not switch while the user reads it.
  const defaultTask = useRef(
    tasks.find(({ state, pruned }) => toneOf(state) === 'failed' && !pruned) ??
      tasks.find(({ state }) => state === 'running'),
  );
  const wanted = address.task ?? `${defaultTask.current?.index}`;
  const task = tasks.find(({ index }) => `${index}` === wanted) ?? tasks.find(({ id }) => id === wanted) ?? tasks[0];
  const grid = useMemo(() => <Grid tasks={tasks} chosen={task?.index} />, [tasks, task]);
  const legend = inStateOrder(run.counts ?? {}).map(([state, amount]) => (
    <span key={state} class="legend" data-tone={toneOf(state)}>
      <span class="dot" />
      {amount} {stateWord(state)}
    </span>
  ));
  return (
    <>
      <Card title="Tasks" tools={legend}>
        {grid}
        {task && (
          <div class="task">
            <div>
              <strong>Task {labelOf(task)}</strong>
              <State state={task.state} />
              <span class="mono">{describeParameters(task.params)}</span>
              <span>{elapsed(task)}</span>
              {task.commit && (
                <span class="mono" title="Its commit">
                  {describeCommit(task)}
                </span>
              )}
              {task.reason && <p>{task.reason}</p>}
            </div>
            <span class="tools">
              <button type="button" onClick={() => document.querySelector('.log')?.scrollIntoView({ block: 'center' })}>
                Log
              </button>
              <Actions run={run} task={task} />
            </span>
          </div>
        )}
      </Card>
      {run.kind !== 'foreign' && <Results run={run} address={address} chosen={task?.index} />}
      {task && <Log run={run} task={task} address={address} />}
      {task?.usage && <Usage run={run} usage={task.usage} task={task.index} />}
    </>
  );
}

/** The Tab key stops at the grid once. The arrow keys move within it. */
function Grid({ tasks, chosen }: { tasks: TaskStatus[]; chosen: number | undefined }) {
  const move = (event: KeyboardEvent) => {
    const grid = event.currentTarget as HTMLElement;
    const columns = getComputedStyle(grid).gridTemplateColumns.split(' ').length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (!step) return;
    event.preventDefault();
    const next = grid.children[[...grid.children].indexOf(event.target as Element) + step] as HTMLElement | undefined;
    next?.focus();
    next?.click();
  };
  return (
    <div
      class={tasks.length > MAX_NUMBERED_TASKS ? 'task-grid dense' : 'task-grid'}
      role="toolbar"
      aria-label="Tasks by state"
      onKeyDown={move}
    >
      {tasks.map(({ index, id, state, pruned, params }) => (
        <button
          type="button"
          key={index}
          data-tone={toneOf(pruned ? 'cancelled' : state)}
          title={`Task ${labelOf({ index, id })}: ${pruned ? 'pruned' : stateWord(state)}\n${describeParameters(params)}`}
          aria-label={`Task ${labelOf({ index, id })}: ${pruned ? 'pruned' : stateWord(state)}`}
          aria-pressed={index === chosen}
          tabIndex={index === chosen ? 0 : -1}
          onClick={() => updateAddress({ task: index, attempt: '' })}
        >
          {tasks.length <= MAX_NUMBERED_TASKS && index}
        </button>
      ))}
    </div>
  );
}

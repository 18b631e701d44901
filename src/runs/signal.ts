import { SortieError } from '../core/errors.js';
import type { ArgumentsOf } from '../protocol/operation.js';
import { operations } from '../protocol/operations.js';
import { unitPrefix } from '../protocol/store.js';
import { parseSignal } from '../spec/units.js';
import { taskNumber } from '../state/evidence.js';
import { withParts } from '../state/run-state.js';
import type { RunStatus } from '../state/types.js';
import type { Agent } from '../transport/agent.js';
import { isSlurmId, type RunReader } from './reader.js';
import { findRun, type RunOrTask, requireTask } from './refs.js';

type Recipients = Omit<ArgumentsOf<typeof operations.signal>, 'name'>;

/** The signal goes to the processes that catch it, or to all of them if none does. */
export async function signalRun(
  { agent, reader }: { agent: Agent; reader: RunReader },
  run: RunOrTask,
  signalName: string,
): Promise<RunStatus> {
  const { id } = run;
  const name = parseSignal(signalName);
  await findRun(reader, id);
  const recipients = recipientsOf(reader, run);
  const packed = isSlurmId(id) ? [] : packedRecipientsOf(reader, run);
  if (recipients.length + packed.length === 0) {
    throw new SortieError('conflict', `${id} is ${reader.status(id).state}, so nothing is there to get SIG${name}.`, {
      hint: 'A signal reaches only a running job.',
    });
  }
  await Promise.all(recipients.map((each) => agent.call(operations.signal, { name, ...each })));
  for (const each of packed) await agent.call(operations.signalTasks, { name, ...each });
  if (!isSlurmId(id)) await reader.inspect([id], 'full');
  return reader.status(id);
}

/** The running units, grouped by the run that they belong to. */
function recipientsOf(reader: RunReader, { id, task }: RunOrTask): Recipients[] {
  if (isSlurmId(id)) {
    const slurmId = task === undefined ? id : `${id}_${task}`;
    return reader.status(id).done ? [] : [{ submission: 0, targets: [{ slurmId }] }];
  }
  return withParts(reader.view(id)).flatMap((view) => {
    const units = task === undefined ? view.units : [requireTask(view, task)];
    const running = units.filter(({ state, isPacked }) => state === 'running' && !isPacked);
    return [...new Set(running.map(({ submissionNumber }) => submissionNumber))].map((submission) => ({
      submission,
      targets: running
        .filter(({ submissionNumber }) => submissionNumber === submission)
        .map((unit) => ({ unit: `${view.evidence.id}/${unitPrefix(taskNumber(unit.task))}`, slurmId: unit.slurmId })),
    }));
  });
}

/** The running tasks of packed sweeps, by run. */
function packedRecipientsOf(reader: RunReader, { id, task }: RunOrTask) {
  return withParts(reader.view(id)).flatMap((view) => {
    const tasks = (task === undefined ? view.units : [requireTask(view, task)])
      .filter(({ state, isPacked }) => state === 'running' && isPacked)
      .map((unit) => ({ submission: unit.submissionNumber, task: unit.task }));
    return tasks.length > 0 ? { run: view.evidence.id, tasks } : [];
  });
}

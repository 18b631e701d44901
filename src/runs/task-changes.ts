// Following a run task by task, for callers that have a future for each.
import { taskNumber } from '../state/evidence.js';
import type { RunStatus, TaskStatus } from '../state/types.js';
import type { Agent } from '../transport/agent.js';
import { detailedStatuses, tasksOf } from './details.js';
import type { RunReader } from './reader.js';
import type { Watcher } from './watcher.js';

/** A run without tasks counts as its own task 0. */
export interface TaskChange
  extends Pick<TaskStatus, 'index' | 'state' | 'attempt' | 'reason'>,
    Pick<RunStatus, 'done' | 'lastLines' | 'hints'> {
  /** How many processes the task has. */
  ranks: number;
  /** The rank that failed first. */
  failedRank?: number;
}

/** Yields the tasks whose state has changed, beginning with all of them, until each has ended. */
export async function* watchTasks(
  services: { agent: Agent; reader: RunReader; watcher: Watcher },
  id: string,
  signal?: AbortSignal,
): AsyncGenerator<TaskChange[]> {
  const { reader, watcher } = services;
  const subscription = watcher.subscribe(id);
  const told = new Map<number, string>();
  try {
    for (;;) {
      await subscription.next(signal);
      // A finished sweep may be known only by its summary.
      if (reader.view(id).summary) await reader.inspect([id], 'detail', signal);
      const view = reader.view(id);
      const units = view.units.filter(({ task, state, done }) => told.get(task) !== `${state} ${done}`);
      for (const { task, state, done } of units) told.set(task, `${state} ${done}`);

      const tasks = tasksOf(view, reader.clusterInfo, units);
      const failed = units.filter(({ done, state }) => done && state !== 'completed' && state !== 'cancelled');
      const details = await detailedStatuses(
        services,
        failed.map(({ task }) => ({ id, task: taskNumber(task) })),
      );
      const detailsByUnit = new Map(failed.map((unit, at) => [unit, details[at]]));
      const changes = units.map((unit, at): TaskChange => {
        const { reason = tasks[at]?.reason ?? null, lastLines, hints, failure } = detailsByUnit.get(unit) ?? {};
        const { state, done, attempt } = unit;
        const ranks = view.submission.roles[0]?.count ?? 1;
        const index = taskNumber(unit.task) ?? 0;
        return { index, state, done, attempt, reason, lastLines, hints, ranks, failedRank: failure?.rank };
      });
      if (changes.length > 0) yield changes;
      if (view.done) return;
    }
  } finally {
    subscription.close();
  }
}

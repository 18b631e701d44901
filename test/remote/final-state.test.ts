// The state that a notifier tells, for the ends that take a real cluster minutes to reach.
import { expect, test } from 'vitest';
import { newStore } from './store.js';

const started = 'start 1 1 10 7 0 cpu01 1 100 ;\n';
const exited = (code: number, cause: string, next = 'final') => `exit 1 20 ${code} ${cause} ${next} 1 log=0 ;\n`;
const timeLimit = '*** JOB 7 ON cpu01 CANCELLED AT 20 DUE TO TIME LIMIT ***\n';

test.for([
  ['timeout', started + exited(0, 'interrupted'), { squeue: 'TIMEOUT' }],
  ['timeout', started + exited(143, 'interrupted'), { messages: timeLimit }],
  ['timeout', started + exited(124, 'checkpointed'), {}],
  ['out_of_memory', `${started}oom 1 unnoticed ;\n${exited(137, 'exited')}`, {}],
  ['out_of_memory', started + exited(137, 'signalled'), { sacct: 'OUT_OF_MEMORY' }],
  ['out_of_memory', started + exited(1, 'exited'), { squeue: 'OUT_OF_MEMORY' }],
  ['completed', `${started}oom 1 survived ;\n${exited(0, 'exited')}`, {}],
  ['preempted', `${started}preempted 1 ;\n${exited(0, 'interrupted')}`, {}],
  ['failed', started + exited(137, 'signalled'), { squeue: 'FAILED' }],
  ['cancelled', started + exited(1, 'exited', 'requeue'), { sacct: 'CANCELLED by 1000' }],
  ['failed', '', { squeue: 'FAILED' }],
  ['unknown', started, {}],
] as const)('%s, after the events %j and %j', async ([state, events, slurm]) => {
  const { squeue = '', sacct = '', messages = '' }: Record<string, string> = slurm;
  const store = newStore();
  store.addRun('a', undefined, { events, 'queued.1.0': '7 0 None ;\n', 'slurm.1.0.7.out': messages });
  // Another job may have the same id by now.
  store.replay('squeue', { stdout: squeue ? `7|${squeue}|/store/runs/a\n` : '7|COMPLETED|/elsewhere\n' });
  store.replay('sacct', { stdout: sacct && `7|${sacct}|/store/runs/a\n` });
  expect(await store.output('load_plan runs/a/plan.1; find_final_state told 1; echo "$told"')).toBe(state);
});

test('a run inside an allocation ends as that did', async () => {
  const store = newStore();
  const events = started + exited(143, 'interrupted');
  store.addRun('box', undefined, { events, 'queued.1.0': '7 0 None ;\n' });
  store.addRun('a', [['allocation', 'box']], { events });
  store.replay('squeue', { stdout: '7|TIMEOUT|/store/runs/box\n' });
  expect(await store.output('load_plan runs/a/plan.1; find_final_state told 1; echo "$told"')).toBe('timeout');
});

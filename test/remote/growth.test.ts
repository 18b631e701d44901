// How much a job asks for in its next attempt, and how it tells Slurm.
import { expect, test } from 'vitest';
import { newStore } from './store.js';

const CEILINGS = ['main * * 1000 3000', 'main lab short 300 90', 'other * * none none'].join('\n');
const description = (fields: string) =>
  `JobId=7 Account=lab ${fields} Restarts=0 StdOut=/store/runs/a/slurm.1.0.7.out\n`;

function newJob(failure: string) {
  const store = newStore();
  const plan = [
    ['grow_memory', 150],
    ['grow_time', 200],
    ['grow_ceilings', CEILINGS],
  ];
  store.addRun('a', plan, { events: `again 1 timeout ;\nagain 2 ${failure} ;\n` });
  const enter =
    'enter_run "$CTX_STORE/runs/a" 1; PATH=$ROOT/bin:$PATH; enter_unit ""; enter_attempt 2; enter_slurm_job 7 output';
  const events = () => store.read('runs/a/events').split('\n').slice(2).join('');
  return { store, enter, events };
}

test.for([
  // Failure, the job's variables, Slurm's description, the event, whether Slurm is to be told
  ['out_of_memory', 'SLURM_MEM_PER_NODE=201', 'QOS=normal Partition=main', 'memory 201 302 raised', true],
  ['out_of_memory', 'SLURM_MEM_PER_NODE=201', 'QOS=short Partition=main', 'memory 201 300 capped', true],
  ['out_of_memory', 'SLURM_MEM_PER_NODE=1000', 'QOS=normal Partition=main', 'memory 1000 1000 capped', false],
  ['out_of_memory', 'SLURM_MEM_PER_NODE=2000', 'QOS=normal Partition=main', 'memory 2000 2000 capped', false],
  ['out_of_memory', 'SLURM_MEM_PER_CPU=100 SLURM_CPUS_ON_NODE=4', 'Partition=main', 'memory 400 600 raised', true],
  ['out_of_memory', '', 'Partition=other AllocTRES=cpu=2,mem=2.50G,node=2', 'memory 1280 1920 raised', true],
  ['timeout', '', 'QOS=normal Partition=main TimeLimit=08:09:00', 'time 489 978 raised', true],
  ['timeout', '', 'QOS=normal Partition=main TimeLimit=1-08:00:00', 'time 1920 3000 capped', true],
  ['timeout', '', 'Partition=other TimeLimit=UNLIMITED', '', false],
  ['preempted', 'SLURM_MEM_PER_NODE=200', 'Partition=main TimeLimit=00:10:00', '', false],
] as const)('after %s, with %j and %j: %j', async ([failure, variables, fields, event, changes]) => {
  const { store, enter, events } = newJob(failure);
  store.replay('scontrol', { stdout: description(fields) });
  const output = await store.output(`${enter}\n${variables}\nif find_growth what amount; then echo $what $amount; fi`);
  const [resource, , amount] = event.split(' ');
  expect([events(), output]).toEqual([event && `grow 2 ${event} ;`, changes ? `${resource} ${amount}` : '']);
});

test('a job grows though Slurm, in ending it, has killed the scontrol that requeued it and the one after', async () => {
  const { store, enter, events } = newJob('timeout');
  const running = { stdout: description('Partition=main TimeLimit=00:10:00') };
  const requeued = { stdout: running.stdout.replace('Restarts=0', 'Restarts=1') };
  const killed = { code: 143 };
  store.replay('scontrol', running, running, killed, requeued, killed, {});
  await store.output(`${enter}; STATE_TERMINATED=1 JUST_SEEN_SECONDS=600; requeue_self`);
  expect(store.calls('scontrol').filter((call) => !call.includes('show'))).toEqual([
    'requeue 7',
    'update TimeLimit=20 JobId=7',
    'update TimeLimit=20 JobId=7',
  ]);
  expect(events()).toBe('grow 2 time 10 20 raised ;');
});

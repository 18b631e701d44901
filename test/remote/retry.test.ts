// Whether a job asks for another attempt.
import { expect, test } from 'vitest';
import { messages, scontrol } from './slurm-answers.js';
import { newStore } from './store.js';

/** A store with Slurm's message in a file, and the script that reads it as a job does. */
function storeWithMessage(name) {
  const store = newStore();
  store.write({ output: `DUE TO TIME LIMIT, printed the program\n${messages[name] ?? ''}\n` });
  return { store, readMessages: 'read_slurm_messages messages output' };
}

test.for([
  // Cause, exit code, whether the warning was caught, Slurm's message, failure
  ['exited', 0, '', 'none', ''],
  ['exited', 3, '', 'none', 'failed'],
  ['setup', 1, '', 'none', 'failed'],
  ['exited', 0, '1', 'none', 'checkpointed'],
  ['signalled', 137, '', 'outOfMemory', 'out_of_memory'],
  ['interrupted', 143, '', 'timeout', 'timeout'],
  ['interrupted', 143, '1', 'timeout', 'timeout'],
  ['interrupted', 143, '', 'preempted', 'preempted'],
  ['lost', 1, '', 'nodeFailed', 'node_failed'],
  ['interrupted', 143, '', 'cancelled', ''],
  ['cancelled', 143, '', 'timeout', ''],
  ['start_timeout', 1, '', 'none', ''],
])('cause %s, code %i, warning %j and message %s count as %j', async ([cause, code, warned, message, failure]) => {
  const { store, readMessages } = storeWithMessage(message);
  const script = `${readMessages}; classify_failure failure ${cause} ${code} '${warned}' "$messages"; echo "[$failure]"`;
  expect(await store.output(script)).toBe(`[${failure}]`);
});

async function decide({ on = 'failed', failure = 'failed', cause = 'exited', code = 3, tries = 1, ...others }) {
  const { state = 'RUNNING', journal = '', attempts = 3 } = others;
  const store = newStore();
  const plan = [
    ['retry_attempts', attempts],
    ['retry_on', on],
  ];
  store.addRun('a', plan, { journal });
  store.replay('scontrol', scontrol.job(state));
  return store.output(`enter_run "$CTX_STORE/runs/a" 1; enter_slurm_job 7 output
    if should_retry '${failure}' ${cause} ${code} ${tries}; then echo retry; else echo stop; fi`);
}

test.for([
  [{}, 'retry'],
  [{ tries: 2 }, 'retry'],
  [{ tries: 3 }, 'stop'],
  [{ attempts: false }, 'stop'],
  [{ failure: '' }, 'stop'],
  [{ on: 'timeout node_failed' }, 'stop'],
  [{ on: 'preempted 3' }, 'retry'],
  [{ on: '13 31' }, 'stop'],
  [{ on: '3', failure: 'out_of_memory' }, 'stop'],
  [{ on: 'out_of_memory', failure: 'out_of_memory' }, 'retry'],
  [{ journal: 'cancelling 1 1700000000 all ;\n' }, 'stop'],
  [{ journal: 'cancelled 1 1700000000 4 ;\n' }, 'retry'],
  [{ journal: 'cancelled 11 1700000000 all ;\n' }, 'retry'],
  // Cancelled with scancel, as the program failed.
  [{ state: 'CANCELLED' }, 'stop'],
  [{ state: 'COMPLETING' }, 'stop'],
  // Slurm itself is ending the job, so its state tells nothing.
  [{ on: 'timeout', failure: 'timeout', cause: 'interrupted', state: 'COMPLETING' }, 'retry'],
])('a first failure with three attempts allowed, but %j: %s', async ([differences, decision]) => {
  expect(await decide(differences)).toBe(decision);
});

const exit = (attempt, next) => `exit ${attempt} 1700000000 143 interrupted ${next} 1 log=0 ;\n`;

test.for([
  ['the job asked for it', exit(1, 'requeue'), 'preempted', ''],
  ['a person asked for it', '', 'requeued', ''],
  ['it was preempted', exit(1, 'final'), 'preempted', 'preempted'],
  ['its node failed', '', 'nodeFailed', 'node_failed'],
  ['it ended and Slurm said nothing', exit(1, 'final'), 'none', ''],
  ['it left no word', '', 'none', 'node_failed'],
  ['only another attempt left word', exit(11, 'requeue'), 'none', 'node_failed'],
])('the reason for a requeue, when %s', async ([, events, message, reason]) => {
  const { store, readMessages } = storeWithMessage(message);
  store.write({ events });
  const script = `${readMessages}; classify_requeue reason events 1 "$messages"; echo "[$reason]"`;
  expect(await store.output(script)).toBe(`[${reason}]`);
});

test.for([
  ['interrupted', 'preempted', 'kept'],
  ['lost', 'none', 'kept'],
  ['interrupted', 'timeout', 'deleted'],
  ['interrupted', 'cancelled', 'deleted'],
  ['exited', 'none', 'deleted'],
])('after cause %s and message %s, the secrets are %s', async ([cause, message, fate]) => {
  const { store, readMessages } = storeWithMessage(message);
  const script = `${readMessages}; if slurm_may_requeue ${cause} "$messages"; then echo kept; else echo deleted; fi`;
  expect(await store.output(script)).toBe(fate);
});

test.for([
  // Cause, exit code, Slurm's message, where the kernel killed a process, failure
  ['signalled', 137, 'none', 'own', 'out_of_memory'],
  ['exited', 0, 'none', 'own', 'out_of_memory'],
  ['exited', 1, 'none', 'srun', 'out_of_memory'],
  ['exited', 0, 'none', 'srun', ''],
  ['interrupted', 143, 'timeout', 'own', 'timeout'],
  ['interrupted', 143, 'cancelled', 'own', ''],
])(
  'cause %s, code %i and message %s, after a kill in %s, count as %j',
  async ([cause, code, message, kill, failure]) => {
    const { store, readMessages } = storeWithMessage(message);
    const script = `${readMessages}; classify_failure failure ${cause} ${code} '' "$messages" ${kill}; echo "[$failure]"`;
    expect(await store.output(script)).toBe(`[${failure}]`);
  },
);

test.for([
  // Release, plugin, the cluster's mode, that of the partition or QOS, whether Slurm requeues
  ['23.11.10', 'partition_prio', 'REQUEUE', 'REQUEUE', false],
  ['24.05.4', 'partition_prio', 'CANCEL', 'REQUEUE', true],
  ['24.11.5', 'partition_prio', 'REQUEUE', 'CANCEL', false],
  ['25.05.3', 'qos', 'GANG,REQUEUE', 'OFF', true],
  ['25.05.3', 'qos', 'REQUEUE', 'CANCEL', false],
])('Slurm %s with %s, %s and %s requeues a job that exits in its grace time: %s', async (row) => {
  const [release, plugin, mode, ownMode, isRequeued] = row;
  const store = newStore();
  const config = `PreemptMode             = ${mode}\nPreemptType             = preempt/${plugin}\nSLURM_VERSION           = ${release}\n`;
  store.replay('scontrol', { stdout: config }, { stdout: `PreemptMode=${ownMode}\n` });
  const script = `STATE_PREEMPTED_JOB='JobId=1 QOS=cheap Requeue=1 Partition=low'; is_requeued_on_exit; echo $?`;
  expect(await store.output(script)).toBe(isRequeued ? '0' : '1');
  if (plugin === 'qos') expect(store.calls('scontrol').at(-1)).toContain('qos=cheap');
});

const SECOND_ATTEMPT = 'restarted 1 1 1 run ;\nstart 2 1 ;\n';

test.for([
  ['Slurm, after the first attempt', 1, 2, 'exit 1 9 0 exited final 1 ;\n', '0 exited'],
  ['Slurm, after the second', 2, 2, `${SECOND_ATTEMPT}exit 2 9 3 exited final 1 log=0 ;\n`, '3 exited'],
  ['a person', 2, 1, `${SECOND_ATTEMPT}exit 2 9 0 exited final 1 ;\n`, 'run'],
  ['Slurm, in a preemption', 1, 2, 'exit 1 9 0 interrupted final 1 ;\n', 'run'],
  ['Slurm, after a retry by hand did not launch', 1, 2, 'exit 1 9 3 exited final 0 ;\n', 'run'],
])('the end that stands after a requeue by %s', async ([, restarts, batchFlag, events, end]) => {
  const store = newStore();
  store.write({ events });
  store.replay('scontrol', { stdout: `JobId=1 BatchFlag=${batchFlag} Reboot=0\n` });
  const script = `CTX_UNIT_DIR=. CTX_SUBMISSION=1 SLURM_RESTART_COUNT=${restarts}
    if find_standing_end code cause; then echo $code $cause; else echo run; fi`;
  expect(await store.output(script)).toBe(end);
});

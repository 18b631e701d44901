// A run inside an allocation that is stopped while its srun waits for room.
import { expect, test } from 'vitest';
import { scontrol } from './slurm-answers.js';
import { newStore } from './store.js';

const WITHDRAW = `HOSTNAME=cpu01.example SLURM_JOB_ID=1
  find_descendants() { set_array "$1" "$2" 41; }
  send_signal() { echo "$*"; }
  drain_until() { :; }
  withdraw_step 40`;

test.each([
  ['is let go on if its step has just been granted', scontrol.steps(['RUNNING', 'cpu01:40']), 'CONT'],
  ["is let go on under a site's script too", scontrol.steps(['RUNNING', 'cpu01:7'], ['RUNNING', 'cpu01:41']), 'CONT'],
  ['is killed if it still waits', scontrol.steps(['RUNNING', 'cpu01:7'], ['PENDING', 'cpu01:40']), 'KILL'],
  ["is not taken for another step's", scontrol.steps(['RUNNING', 'cpu012:40'], ['RUNNING', 'cpu01:400']), 'KILL'],
  ['is killed if Slurm gives no answer', scontrol.forgotten, 'KILL'],
])('srun is frozen, and %s', async (_, answer, signal) => {
  const store = newStore();
  store.replay('scontrol', answer);
  expect(await store.output(WITHDRAW)).toBe(`STOP 40 41\n${signal} 40 41`);
});

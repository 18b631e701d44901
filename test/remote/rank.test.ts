// The end of a rank or a setup. Slurm signals one step, and one process, after another.
import { describe, expect, test } from 'vitest';
import { newStore } from './store.js';

/** A rank with a running program gets this message. Slurm's TERM reaches it during its first pause. */
const rankHears = (message: string) => `
  for step in start_usage greet_supervisor release_ports remove_scratch dismiss_program_reaper report_usage; do
    eval "$step() { :; }"
  done
  pause_for() { echo 'TERM from Slurm'; kill -TERM $$; }
  stop_program() { echo 'program stopped'; }
  STATE_SAMPLE_PAUSE=60 STATE_RANK_PORT=0 STATE_PROGRAM_IS_RUNNING=1
  open_pipe inbox
  post "$inbox" ${message}
  serve_rank "$inbox" srun`;

test("after the supervisor's TERM, a rank waits for its own before it stops the program", async () => {
  expect(await newStore().output(rankHears('stop 1'))).toMatch(/^TERM from Slurm\nprogram stopped/);
});

test('a stop that Slurm did not cause is carried out at once', async () => {
  expect(await newStore().output(rankHears('stop'))).toBe('program stopped');
});

/** Stops a program that has ended with this code and left a process. Slurm's TERM reaches sortie at its first wait. */
const afterExit = (code: number, stop: string) => `
  CTX_UNIT_NAME=unit.$$ CTX_LOCAL_RANK=0 STATE_RANK_TERMINATED=0 STATE_PROGRAM_EXIT_CODE=${code}
  STATE_EXIT_CODE=${code} STATE_PREPARER_PID=none
  find_owned() { set_array "$1" none:setup; }
  for step in start_reaper close_shared_build let_helpers_finish; do eval "$step() { :; }"; done
  pause_for() { STATE_RANK_TERMINATED=1; }
  next_message() { STATE_TERMINATED=1; return 1; }
  terminate_owned() { echo "got TERM: $4"; exit; }
  ${stop}`;

describe.each(['stop_program', 'stop_preparer'])('%s', (stop) => {
  test("waits for Slurm's TERM after a death by TERM", async () => {
    expect(await newStore().output(afterExit(143, stop))).toBe('got TERM: 1');
  });

  test('waits for it after any exit, if Slurm has written that the job ends', async () => {
    const store = newStore();
    store.write({ out: 'slurmstepd: error: *** JOB 7 ON cpu01 CANCELLED AT 2026-01-01T00:00:00 ***\n' });
    expect(await store.output(`CTX_SLURM_OUTPUT=out; ${afterExit(1, stop)}`)).toBe('got TERM: 1');
  });

  test('does not wait after a plain failure', async () => {
    expect(await newStore().output(afterExit(1, stop))).toBe('got TERM: 0');
  });
});

test("once one rank has got Slurm's TERM, the others are told to expect theirs", async () => {
  const script = `STATE_ROLES_STARTED=1 STATE_ROLES_ENDED=1 STATE_ROLE_PIPES=(1)
    rank_exited 0 0 143 signalled 1
    stop_roles`;
  expect(await newStore().output(script)).toBe('  stop 1');
});

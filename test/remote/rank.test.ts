// The end of a rank under srun. Slurm signals the supervisor's step first, and the rank's step a little later.
import { expect, test } from 'vitest';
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

// The output of a program that ends before its helpers have had their turn, as on a busy node.
import { expect, test } from 'vitest';
import { newStore } from './store.js';

/** Runs the commands as a rank's program, in a process group of their own, and then cleans up as the rank does. */
const asProgram = (commands: string) => `CTX_UNIT_NAME=unit.$$ CTX_ATTEMPT=1 CTX_LOCAL_RANK=0 STATE_RANK_TERMINATED=0
  open_pipe STATE_RANK_INBOX_FD
  # Under job control, bash -c reports the end of a job.
  {
    set -m
    (set +m; ${commands}) >log 2>&3 &
    STATE_PROGRAM_PID=$!
    set +m
    wait $!
  } 3>&2 2>/dev/null
  stop_program`;

const SLOW_DISK = 'mkdir() { sleep 0.5; command mkdir "$@"; }';
const TO_FILE = 'CTX_PLAN[stdout]=$PWD/out; find_start_dir() { :; }; redirect_script_streams';

test("a short script's output reaches its file and the log", async () => {
  const store = newStore();
  await store.output(asProgram(`${SLOW_DISK}; ${TO_FILE}; exec echo new`));
  expect([store.read('out'), store.read('log')]).toEqual(['new\n', 'new\n']);
});

test('the file is emptied before the script starts, as under sbatch', async () => {
  const store = newStore();
  store.write({ out: 'old\n' });
  await store.output(asProgram(`${SLOW_DISK}; ${TO_FILE}; cp out seen`));
  expect(store.read('seen')).toBe('');
});

test('a helper that bears no mark has time to finish', async () => {
  const store = newStore();
  await store.output(asProgram(`trap '' TERM; { sleep 0.5; echo late; } & :`));
  expect(store.read('log')).toBe('late\n');
});

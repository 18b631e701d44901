import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeEvent } from '../../src/protocol/events.js';
import { readAttempts } from '../../src/state/attempts.js';
import { parseReport } from '../../src/state/evidence.js';
import { unitState } from '../../src/state/unit-state.js';

const FINAL = [
  'COMPLETED',
  'CANCELLED',
  'FAILED',
  'TIMEOUT',
  'NODE_FAIL',
  'PREEMPTED',
  'BOOT_FAIL',
  'DEADLINE',
  'OUT_OF_MEMORY',
];
const UNFINISHED = (
  'PENDING RUNNING SUSPENDED COMPLETING STAGE_OUT CONFIGURING EXPEDITING RESIZING REQUEUED REQUEUE_FED REQUEUE_HOLD ' +
  'SPECIAL_EXIT STOPPED REVOKED RESV_DEL_HOLD SIGNALING A_WORD_OF_THE_FUTURE'
).split(' ');
const MESSAGES = [
  '',
  '*** JOB 1 ON n CANCELLED AT t ***',
  '*** JOB 1 ON n CANCELLED AT t DUE TO TIME LIMIT ***',
  'Detected 1 oom_kill event',
  '*** JOB 1 ON n CANCELLED AT t DUE TO PREEMPTION ***',
];
const seeded = { seed: 20260105, numRuns: 2000 };

const rowOf = (state, more = {}) => ({
  id: '1',
  state,
  restarts: 0,
  exitCode: 0,
  signal: 0,
  nodeList: '',
  reason: 'None',
  workDir: '',
  name: '',
  ...more,
});
const start = (restarts = 0) => `start ${restarts + 1} 1 100 1 ${restarts} n 1 0`;
const stateOf = (events, more = {}) =>
  unitState({
    submissionNumber: 1,
    firstAttempt: 1,
    slurmMessages: '',
    attempts: readAttempts(events.map((line) => decodeEvent(`${line} ;`))),
    ...more,
  });
const rows = (states) =>
  fc
    .record({ state: fc.constantFrom(...states), restarts: fc.nat(2), exitCode: fc.nat(255) })
    .map(({ state, ...more }) => rowOf(state, more));
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined });

test("nothing is done without the job's own record or Slurm's final word", () => {
  const unfinished = fc.record({
    events: fc.constantFrom(
      [],
      [start()],
      [start(), 'exit 1 200 42 exited requeue 1'],
      [start(), 'exit 1 200 1 exited requeue 1', start(1)],
    ),
    row: maybe(rows(UNFINISHED)),
    slurmMessages: fc.constantFrom(...MESSAGES),
    cancel: maybe(fc.constant({ stage: 'asked', time: 150 })),
  });
  fc.assert(
    fc.property(unfinished, ({ events, ...more }) => !stateOf(events, more).done),
    seeded,
  );
});

test('only an exit code of 0, from the job or from Slurm, makes a run completed', () => {
  const anything = fc.record({
    code: fc.integer({ min: 1, max: 255 }),
    cause: maybe(fc.constantFrom('exited', 'signalled', 'interrupted', 'lost', 'setup', 'a-cause-of-the-future')),
    row: maybe(rows([...FINAL, ...UNFINISHED])),
    slurmMessages: fc.constantFrom(...MESSAGES),
    forgotten: fc.constantFrom(undefined, 'unknown', 'reused'),
  });
  const holds = ({ code, cause, ...more }) => {
    const { state, done, exitCode } = stateOf(
      [start(), ...(cause ? [`exit 1 200 ${code} ${cause} final 1`] : [])],
      more,
    );
    const slurmSaysSo = more.row?.state === 'COMPLETED' && (!cause || more.row.restarts > 0);
    return (state !== 'completed' || slurmSaysSo) && (done || exitCode === null);
  };
  fc.assert(fc.property(anything, holds), seeded);
});

test("an end stays the same once Slurm's row is gone, unless the row is kept", () => {
  const anything = fc.record({
    started: fc.boolean(),
    exit: maybe(
      fc.tuple(
        fc.constantFrom('0 exited', '1 exited', '137 signalled', '143 interrupted', '1 preempted'),
        fc.constantFrom('final', 'requeue'),
      ),
    ),
    row: rows([...FINAL, ...UNFINISHED]),
    slurmMessages: fc.constantFrom(...MESSAGES),
    cancel: maybe(fc.record({ stage: fc.constantFrom('asked', 'done'), time: fc.constant(150) })),
  });
  const check = ({ started, exit, row, ...more }) => {
    const events = [...(started ? [start()] : []), ...(exit ? [`exit 1 200 ${exit.join(' ')} 1`] : [])];
    const { done, fromRow, state, exitCode } = stateOf(events, { ...more, row });
    fc.pre(done && !fromRow);
    expect(stateOf(events, more)).toMatchObject({ done, state, exitCode });
  };
  fc.assert(fc.property(anything, check), seeded);
});

test('a listing from before the latest restart says nothing about it', () => {
  fc.assert(
    fc.property(
      fc.constantFrom(...FINAL),
      (word) => stateOf([start(), start(1)], { row: rowOf(word) }).state === 'running',
    ),
    seeded,
  );
});

test.for([
  ['no evidence at all', [], { forgotten: 'unknown' }, { state: 'unknown', done: true, exitCode: null }],
  ['an unknown word', [start()], { row: rowOf('A_WORD_OF_THE_FUTURE') }, { state: 'unknown', done: false }],
  ['a requeue', [start()], { row: rowOf('PENDING', { restarts: 1 }) }, { state: 'pending', attempt: 2, done: false }],
  [
    "Slurm's COMPLETED before any record",
    [],
    { row: rowOf('COMPLETED', { end: 100 }), now: 110 },
    { state: 'running', done: false },
  ],
  [
    "Slurm's COMPLETED with no record",
    [],
    { row: rowOf('COMPLETED', { end: 100 }), now: 300 },
    { state: 'unknown', done: true },
  ],
  [
    'a claim that could not be written',
    [],
    { row: rowOf('FAILED', { exitCode: 120 }) },
    { state: 'failed', reason: expect.stringContaining('could not write') },
  ],
  ['a record that NFS still hides', [], { row: rowOf('FAILED', { exitCode: 7 }) }, { state: 'failed', exitCode: 7 }],
  ["137 before Slurm's word", [start(), 'exit 1 200 137 signalled final 1'], {}, { state: 'running', done: false }],
  [
    '137 under cgroups',
    [start(), 'exit 1 200 137 signalled final 1'],
    { row: rowOf('OUT_OF_MEMORY') },
    { state: 'out_of_memory', exitCode: 137 },
  ],
  [
    'the wording of Slurm 25.05',
    [start(), 'exit 1 200 143 interrupted final 1'],
    { slurmMessages: '*** JOB 1 ON n CANCELLED AT t DUE to SIGNAL Terminated ***' },
    { state: 'cancelled' },
  ],
])('%s', ([, events, more, expected]) => {
  expect(stateOf(events, more)).toMatchObject(expected);
});

test('a line that is still being written is not evidence', () => {
  const { runs } = parseReport(`#run a\n./a/events:${start()} ;\n./a/events:exit 1 200 1`);
  expect(
    runs
      .get('a')
      .events.get(-1)
      .map(({ type }) => type),
  ).toEqual(['start']);
});

const KILL_REPORT = '\nDetected 1 oom_kill event';

test.for([
  ['out_of_memory', ['oom 1 unnoticed', 'exit 1 200 137 exited final 1'], ''],
  ['out_of_memory', ['oom 1 failed', 'exit 1 200 1 exited final 1'], ''],
  ['timeout', ['oom 1 survived', 'exit 1 200 143 interrupted final 1'], MESSAGES[2]],
  ['cancelled', ['oom 1 survived', 'exit 1 200 143 interrupted final 1'], MESSAGES[1]],
] as const)('%s after %j stays so when Slurm reports the kill', ([state, events, before]) => {
  for (const slurmMessages of [before, before + KILL_REPORT]) {
    expect(stateOf([start(), ...events], { slurmMessages })).toMatchObject({ state, done: true });
  }
});

test.for([
  [{}, { state: 'running', done: false }],
  [{ row: rowOf('FAILED', { exitCode: 1 }) }, { state: 'preempted', done: true }],
  [{ row: rowOf('PENDING', { restarts: 1 }) }, { state: 'pending', reason: 'Attempt 1 was preempted.' }],
  [{ forgotten: 'unknown' }, { state: 'preempted', done: true }],
])('an exit in the grace time, with %j', ([more, expected]) => {
  expect(stateOf([start(), 'preempted 1', 'exit 1 200 0 interrupted final 1'], more)).toMatchObject(expected);
});

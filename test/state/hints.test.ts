import { expect, test } from 'vitest';
import { hintsFor } from '../../src/state/hints.js';

const GIB = 2 ** 30;
const usage = { cpuSeconds: 1, elapsedSeconds: 60, timeLimitSeconds: 60, peakMemoryBytes: GIB, memoryBytes: 2 * GIB };
const job = (id, state, more = {}) => ({ id, state, kind: 'job', done: true, usage, nodes: [], ...more });
const sweep = (id, ...states) => job(id, 'failed', { kind: 'sweep', tasks: states.map((state) => ({ state, usage })) });
const pipeline = (...jobs) => job('all', 'failed', { kind: 'pipeline', jobs: { ...jobs } });
const commands = (run) => hintsFor(run).map((hint) => /sortie retry ([^.]*)/.exec(hint)[1]);

test.for([
  [['s --memory 3G'], sweep('s', 'completed', 'out_of_memory', 'cancelled')],
  [['s --time 2m'], sweep('s', 'timeout', 'completed')],
  [['s --memory 3G', 's --sync'], sweep('s', 'failed', 'out_of_memory')],
  [['a --memory 3G'], pipeline(job('a', 'out_of_memory'), job('b', 'cancelled'))],
  [['s --memory 3G', 'all --sync'], pipeline(sweep('s', 'out_of_memory'), job('a', 'failed'), job('b', 'failed'))],
])('the hints are to retry %j', ([expected, run]) => {
  expect(commands(run)).toEqual(expected);
});

test('a run is told to ask for less only if all of it was measured, and none of it killed', () => {
  const small = { ...usage, peakMemoryBytes: GIB / 8 };
  const hints = (more) => hintsFor(job('a', 'completed', { job: { memory: '2G' }, usage: small, ...more }));
  expect(hints({})).toEqual([expect.stringContaining('--memory 256M')]);
  expect(hints({ usage: { ...small, partial: true } })).toEqual([]);
  expect(hints({ reason: 'One of its processes had been killed.' })).toEqual([]);
});

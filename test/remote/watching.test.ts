// The records of a watch, from real files through the client's reader.
import { expect, test } from 'vitest';
import { parseReport } from '../../src/state/evidence.js';
import { WatchedRuns } from '../../src/state/watched-runs.js';
import { applyDifference } from '../../src/transport/differences.js';
import { newStore } from './store.js';

const RUN = 'a-bcdefg';
const START = 'start 1 1 100 7_0 0 node 1 0 ;';
const EXIT = 'exit 1 200 0 exited final 1 ;';

/** Looks after each step. Gives what the client then has, what a whole report has, and the size of the frame. */
async function follow(...steps: string[]) {
  const store = newStore();
  store.addRun(RUN, [], { 'run.json': '{"format":1}', 'round.1': '5 {"chunks":[]}\n', 'tasks/0/events': `${START}\n` });
  store.write({ [`live/${RUN}`]: '' });
  const looks = ['', ...steps].map(
    (step, at) => `(cd runs/${RUN}; ${step || ':'}); report_unsure_runs; look_at_files _ _
      printf '%s\\0' "\${STATE_WATCH_RECORDS[@]}" | base64 >frame.${at}; STATE_WATCH_RECORDS=()
      print_evidence full ${RUN} >report.${at}`,
  );
  await store.output(`update_wanted add ${RUN}; choose_watched; ${looks.join('\n')}`);
  const runs = new WatchedRuns();
  return looks.map((_, at) => {
    const frame = Buffer.from(store.read(`frame.${at}`), 'base64');
    const { now: _now, isWatched: _isWatched, changedTasks, ...watched } = runs.read(frame).report.runs.get(RUN);
    const { now: _then, ...whole } = parseReport(store.read(`report.${at}`)).runs.get(RUN);
    return { watched: structuredClone(watched), whole, changedTasks, bytes: frame.length };
  });
}

test('after any change, the client has what a whole report would give it', async () => {
  const looks = await follow(
    `echo '${EXIT}' >>tasks/0/events`,
    `mkdir tasks/1; echo '${START}' >tasks/1/events; echo '7 1 None ;' >queued.1.0; echo 1 >held.1`,
    "echo '8 1 None ;' >queued.1.0; echo 'cancelled 1 300 all ;' >journal",
    "echo 'slurmstepd: error: *** JOB 7 ON node CANCELLED AT 1 ***' >slurm.1.0.7_1.out",
    ': >slurm.1.0.7_1.out',
    'rm held.1',
    ': >tasks/0/events',
    'rm -r tasks/1',
    `echo '{}' >summary; echo 'mended 5 ;' >>journal; rm ../../live/${RUN}`,
    'rm -r "$PWD"',
  );
  for (const { watched, whole } of looks) expect(watched).toEqual(whole);
  expect(looks[1].changedTasks).toEqual(new Set([0]));
  expect(looks[3].changedTasks).toBeUndefined();
});

test('a large file costs only its new bytes, wherever a look cuts it', async () => {
  const [, large, cut, rest] = await follow(
    "yes 'note 1 some text ;' | head -n 20000 >>tasks/0/events",
    "printf 'note 1 caf\\303' >>tasks/0/events",
    "printf '\\251 ;\\n' >>tasks/0/events",
  );
  expect(large.watched).toEqual(large.whole);
  expect(cut.watched).toEqual(large.watched);
  expect(rest.watched.events.get(0).at(-1)).toEqual({ type: 'note', attempt: 1, text: 'café' });
  expect(Math.max(cut.bytes, rest.bytes)).toBeLessThan(100);
});

test('bytes that NFS first shows as zeros are read again', async () => {
  const [, , healed] = await follow(
    `truncate -s +${EXIT.length + 1} tasks/0/events`,
    `printf '%s\\n' '${START}' '${EXIT}' >tasks/0/events`,
  );
  expect(healed.watched.events.get(0).map(({ type }) => type)).toEqual(['start', 'exit']);
});

test.each([
  ['a\nb\nc\n', 'a\nx\ny\nc\nd\n'],
  ['a\nb\n', 'z\na\n\n'],
  ['a\n\na\nd1 1\n', 'a\na1 1\n\nd1 1\n'],
  ['a\n', ''],
  ['', 'a\n'],
  ['a\n', 'a\n'],
])('the difference of %j and %j gives the second', async (before, after) => {
  const store = newStore();
  store.write({ before, after });
  await store.output('print_difference before after >edits; print_difference missing after >whole');
  for (const name of ['edits', 'whole']) {
    expect(applyDifference(before.split('\n'), store.read(name)).join('\n')).toBe(after);
  }
});

import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();

/** Every setup notes itself in `$MARKS/builds`, and `await NAME` waits until the test opens that gate. */
async function project() {
  const user = await newUser(lab, { cluster: { prolog: 'await() { until [ -e "$MARKS/$1" ]; do sleep 0.3; done; }' } });
  const cluster = await user.connect();
  const marks = `${user.root}/marks`;
  mkdirSync(marks, { recursive: true });
  user.write({ lock: 'one\n' });
  const builds = () =>
    existsSync(`${marks}/builds`) ? readFileSync(`${marks}/builds`, 'utf8').trim().split('\n') : [];
  const submit = (setup, run = 'cat "$SORTIE_ENV/lock"', more = {}) => {
    const script = `echo "$SORTIE_RUN_ID $HOSTNAME" >>"$MARKS/builds"; cp lock "$SORTIE_ENV"; ${setup.run ?? setup}`;
    const whole = { inputs: ['lock'], ...(setup.run && setup), run: script };
    return cluster.submit({ memory: '50M', env: { MARKS: marks }, setup: whole, run, ...more }, { cwd: user.project });
  };
  return { ...user, cluster, builds, submit, open: (gate) => user.write({ [`${marks}/${gate}`]: '' }) };
}

const output = (run) => text(run.logs({ follow: true }));
/** The job saves its shell just before it starts the setup. */
const isInSetup = (run) => statSync(`${run.snapshot.directory}/../attempt.1/shell`, { throwIfNoEntry: false })?.size;
const allInSetup = (runs) => until(() => runs.every(isInSetup));

test.concurrent('ten runs that start together share one build', async () => {
  const { submit, builds, open } = await project();
  const runs = await Promise.all(Array.from({ length: 10 }, () => submit('await go')));
  await allInSetup(runs);
  open('go');
  expect(await Promise.all(runs.map(output))).toEqual(Array(10).fill('one\n'));
  expect(builds()).toHaveLength(1);
});

test.concurrent('a failed build shows its log to all who waited, and is not reused', async () => {
  const { submit, builds, open } = await project();
  const setup =
    'test ! -e "$SORTIE_ENV/half"; touch "$SORTIE_ENV/half"; await go; test -e "$MARKS/fixed" || { echo no such package; exit 7; }';
  const runs = await Promise.all([submit(setup), submit(setup)]);
  await allInSetup(runs);
  open('go');
  for (const run of runs) {
    expect(await output(run)).toContain('no such package');
    expect(await run.wait()).toMatchObject({ state: 'failed', exitCode: 7, reason: expect.stringMatching(/setup/i) });
  }
  const failures = builds().length;
  open('fixed');
  expect(await output(await submit(setup))).toBe('one\n');
  expect(builds()).toHaveLength(failures + 1);
});

test.concurrent.each(['cancelled', 'killed'])('a build that is %s is taken over by a run that waits', async (how) => {
  const { submit, builds, open } = await project();
  const first = await submit('await go');
  await until(() => builds().length === 1);
  const second = await submit('await go');
  await allInSetup([second]);
  if (how === 'cancelled') await first.cancel();
  else await lab.sh(`scancel --full --signal=KILL ${first.snapshot.slurmIds[0]}`);
  await until(() => builds().length === 2);
  open('go');
  expect(await output(second)).toBe('one\n');
});

test.concurrent('a changed lock leaves a running job on the old environment, which rm then frees', async () => {
  const { submit, builds, open, write, cluster, root } = await project();
  const old = await submit('sleep 600 &', 'await go; cat "$SORTIE_ENV/lock"');
  await until(() => builds().length === 1);
  write({ lock: 'two\n' });
  const fresh = await submit('sleep 600 &');
  expect(await output(fresh)).toBe('two\n');
  write({ 'code.py': '' });
  const again = await submit('sleep 600 &');
  await Promise.all([again.wait(), fresh.wait()]);
  expect(builds()).toHaveLength(2);

  const environments = () => readdirSync(`${root}/lab/envs`).length;
  await cluster.remove([fresh.id]);
  expect(environments()).toBe(2);
  await cluster.remove([again.id]);
  expect(environments()).toBe(1);
  open('go');
  expect(await output(old)).toBe('one\n');
});

test.concurrent('on: login builds before anything is queued, and once', async () => {
  const { submit, builds, cluster } = await project();
  const broken = submit({ run: 'echo no network; false', on: 'login' });
  await expect(broken).rejects.toThrow(/failed on the login node.*no network/s);
  expect((await cluster.list()).filter(({ kind }) => kind !== 'foreign')).toEqual([]);
  const setup = { run: 'true', on: 'login' };
  const runs = await Promise.all([submit(setup), submit(setup)]);
  expect(await Promise.all(runs.map(output))).toEqual(['one\n', 'one\n']);
  expect(builds().map((line) => line.split(' ')[1])).toEqual(['login', 'login']);

  const own = await submit({ run: 'echo made >here', on: 'login', inputs: undefined }, 'cat here');
  expect(await output(own)).toBe('made\n');
  expect(await own.files()).toEqual([]);
});

test.concurrent('what a failed setup left is no result, and a retry runs the setup again', async () => {
  const { submit, open } = await project();
  const run = await submit(
    { run: 'test -e half || touch half; test -e "$MARKS/fixed"', inputs: undefined },
    'touch result',
  );
  expect((await run.wait()).state).toBe('failed');
  open('fixed');
  expect((await (await run.retry()).wait()).state).toBe('completed');
  expect(await run.files()).toEqual([{ path: 'result', size: 0 }]);
});

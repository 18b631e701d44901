// A shared setup that is killed, and one that a purge has damaged.
import { existsSync, mkdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();

/** The setup notes its host and folder in `$MARKS/builds`. `await NAME` waits until the test opens that gate. */
async function project(setup: { run?: string; inputs?: string[]; on?: string }, job: object = {}) {
  const user = await newUser(lab, { cluster: { prolog: 'await() { until [ -e "$MARKS/$1" ]; do sleep 0.3; done; }' } });
  const marks = `${user.root}/marks`;
  mkdirSync(marks, { recursive: true });
  const run = `echo "$HOSTNAME $SORTIE_ENV" >>"$MARKS/builds"; touch "$SORTIE_ENV"/{tool,other}; ${setup.run ?? ''}`;
  const file = { memory: '50M', env: { MARKS: marks }, setup: { inputs: ['lock'], ...setup, run }, ...job };
  user.write({ lock: '', 'sortie.yaml': JSON.stringify(file) });
  const builds = () =>
    (existsSync(`${marks}/builds`) ? readFileSync(`${marks}/builds`, 'utf8').trim().split('\n') : []).map((line) => ({
      host: line.split(' ')[0],
      folder: line.split(' ')[1],
    }));
  return { ...user, builds, marks, open: (gate: string) => user.write({ [`${marks}/${gate}`]: '' }) };
}

/** The file is made before the profile runs, and filled after the prolog. The job then turns to its setup. */
const isPastProlog = ({ directory }: { directory: string }) =>
  statSync(`${directory}/../attempt.1/shell`, { throwIfNoEntry: false })?.size;

const USE = ['--', 'bash', '-c', 'test -e "$SORTIE_ENV/tool" || { echo "bash: tool: command not found"; exit 127; }'];

test.concurrent('a setup that exits 137 is built once for six waiters', async () => {
  const { json, builds, open } = await project({ run: 'await go; exit 137' });
  const runs = await Promise.all(Array.from({ length: 7 }, () => json(['run', '-d', '--', 'true'])));
  await until(() => runs.every(isPastProlog));
  open('go');
  const ended = await json(['wait', ...runs.map(({ id }) => id)]);
  expect(ended).toMatchObject(Array(7).fill({ state: 'failed', exitCode: 137 }));
  expect(builds()).toHaveLength(1);
});

test.concurrent.each([
  ['kill 0', 143],
  ['kill -KILL 0', 137],
])('a setup that ends with `%s` has failed for those who wait', async (ending, exitCode) => {
  const { json, builds, open } = await project({ run: `await go; ${ending}` });
  const runs = await Promise.all([1, 2].map(() => json(['run', '-d', '--', 'true'])));
  await until(() => runs.every(isPastProlog));
  open('go');
  expect(await json(['wait', ...runs.map(({ id }) => id)])).toMatchObject(Array(2).fill({ state: 'failed', exitCode }));
  expect(builds()).toHaveLength(1);
});

test.concurrent.each(['cancelled', 'requeued', 'out of time'])(
  'a builder that is %s hands over, whatever its setup exits with',
  async (how) => {
    const { json, builds, open } = await project({ run: 'trap "exit 3" TERM; await go' });
    const [job] = (await json(['run', '-d', '--time', '10m', '--sbatch', 'requeue', '--', 'true'])).slurmIds;
    await until(() => builds().length === 1);
    const waiter = await json(['run', '-d', '--', 'true']);
    await until(() => isPastProlog(waiter));
    const commands = {
      cancelled: `scancel ${job}`,
      requeued: `scontrol requeuehold ${job}`,
      'out of time': `scontrol update job=${job} EndTime=now+1`,
    };
    expect((await lab.sh(commands[how])).stderr).toBe('');
    await until(() => builds().length === 2);
    open('go');
    expect(await json(['wait', waiter.id])).toMatchObject([{ state: 'completed' }]);
    expect(readFileSync(`${builds()[0].folder}.build/beat`, 'utf8')).toBe('stopped\n');
  },
);

test.concurrent('tasks that start after the build has failed do not repeat it, and a retry does', async () => {
  const { json, builds, open } = await project({ run: 'test -e "$MARKS/fixed" || kill -9 $$', inputs: undefined });
  const failed = await json(['run', '--sweep', 'n=1,2,3', '--parallel', '1', '--', 'true']);
  expect([failed.counts, builds().length]).toEqual([{ failed: 3 }, 1]);
  open('fixed');
  expect([(await json(['retry', failed.id])).state, builds().length]).toEqual(['completed', 2]);
});

test.concurrent('a run that fails on a damaged environment says so, and --rebuild spares a live run', async () => {
  const { json, builds, open, marks } = await project({});
  const live = await json([
    'run',
    '-d',
    '--',
    'bash',
    '-c',
    'touch "$MARKS/started"; until [ -e "$MARKS/go" ]; do sleep 0.3; done; cat "$SORTIE_ENV/other"',
  ]);
  await until(() => existsSync(`${marks}/started`));
  expect((await json(['run', '--', 'false'])).hints).toEqual([expect.stringContaining('--sync')]);

  rmSync(`${builds()[0].folder}/tool`);
  const failed = await json(['run', '--sweep', 'n=1,2,3', ...USE]);
  expect(failed).toMatchObject({
    reason: expect.stringContaining(`environment is damaged: ${builds()[0].folder}/tool is missing`),
    hints: [expect.stringContaining(`sortie retry ${failed.id} --rebuild`)],
  });
  expect((await json(['retry', failed.id, '--rebuild', '--parallel', '1'])).state).toBe('completed');
  expect((await json(['run', ...USE])).state).toBe('completed');
  expect(builds()).toHaveLength(2);
  open('go');
  expect(await json(['wait', live.id])).toMatchObject([{ state: 'completed' }]);
});

test.concurrent('--rebuild builds a setup for the login node there, also for `up`', async () => {
  const { json, sortie, builds } = await project({ on: 'login' });
  await json(['run', ...USE]);
  rmSync(`${builds()[0].folder}/tool`);
  expect((await json(['up', 'dev', '--rebuild'])).ready).toBe(true);
  expect((await sortie(['exec', 'dev', ...USE])).code).toBe(0);
  expect(builds().map(({ host }) => host)).toEqual(['login', 'login']);
  expect((await sortie(['up', 'dev', '--rebuild'])).stderr).toContain('keeps its environment');
});

test.concurrent('the jobs of a pipeline share one rebuild', async () => {
  const jobs = { a: { run: USE.slice(1) }, b: { run: USE.slice(1), after: ['a'] } };
  const { json, builds } = await project({}, { jobs });
  await json(['run']);
  rmSync(`${builds()[0].folder}/tool`);
  expect((await json(['run'])).hints).toEqual([expect.stringContaining('--rebuild')]);
  expect([(await json(['run', '--rebuild'])).state, builds().length]).toEqual(['completed', 2]);
});

test.concurrent("retry --rebuild repeats a run's own setup in an empty folder", async () => {
  const { json, builds } = await project({ run: 'mkdir "$SORTIE_ENV/once"', inputs: undefined });
  const { id } = await json(['run', ...USE]);
  rmSync(`${builds()[0].folder}/tool`);
  expect([(await json(['retry', id, '--rebuild'])).state, builds().length]).toEqual(['completed', 2]);
});

test.concurrent("a sweep's setup is built again if a purge took its copy of the project", async () => {
  const { json, builds, open } = await project({ run: 'touch made', inputs: undefined });
  const { id } = await json(['run', '--sweep', 'n=1,2', '--', 'bash', '-c', 'cat made "$MARKS/fixed"']);
  rmSync(`${builds()[0].folder}.build`, { recursive: true });
  open('fixed');
  expect([(await json(['retry', id])).state, builds().length]).toEqual(['completed', 2]);
});

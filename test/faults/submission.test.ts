import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { startCluster, type TestCluster, until } from '../support/cluster.js';
import { startLoginNode } from './login-node.js';

vi.setConfig({ maxConcurrency: 12, testTimeout: 240_000 });

const TIMED_OUT =
  "echo 'sbatch: error: Batch job submission failed: Socket timed out on send/recv operation' >&2; exit 1";
let lab: TestCluster;
beforeAll(async () => {
  lab = await startCluster();
});

const jobsOf = async (login) =>
  (await lab.sh('squeue -h -o %Z')).stdout.split('\n').filter((line) => line.startsWith(login.root));
const drained = (login) => until(async () => (await jobsOf(login)).length === 0, 'the queue to empty');

async function expectOnce(login, ended) {
  expect(ended, ended.stderr).toMatchObject({ code: 3, stdout: 'hello\n' });
  await drained(login);
  const runs = (await login.json(['ls'])).filter(({ kind }) => kind === 'job');
  expect(runs).toMatchObject([{ state: 'failed', exitCode: 3, attempt: 1 }]);
  expect(login.lines('ran')).toEqual([runs[0].id]);
}
const run = (login) => ['run', '--', ...login.recordingJob('ran', 'echo hello; exit 3')];

describe.concurrent('submitting', () => {
  test('gives up on a controller that stays away, and a job that arrives later runs nothing', async () => {
    const login = await startLoginNode(lab);
    login.wrap('sbatch', `printf '%q ' "$REAL" "$@" >"$FIXTURE/late"; ${TIMED_OUT}`);
    const { code, stderr } = await login.sortie(run(login));
    expect(code).toBe(125);
    expect(stderr).toMatch(/Trying again for up to \d+ s[\s\S]*within 60 s[\s\S]*Nothing was queued/);
    expect(login.calls('sbatch').length).toBeLessThan(14);
    await lab.sh(`bash ${login.folder}/late`);
    await drained(login);
    expect([login.lines('ran'), readdirSync(join(login.store, 'runs'))]).toEqual([[], []]);
  });

  test('waits for a controller that is down, and says so', async () => {
    const own = await startCluster({ slurmConf: ['MessageTimeout=3'] });
    const login = await startLoginNode(own);
    await own.stopController();
    const started = login.start(run(login));
    await until(() => started.stderr.includes('Trying again'));
    await own.startController();
    expect(await started.ended).toMatchObject({ code: 3, stdout: 'hello\n' });
    expect(login.lines('ran')).toHaveLength(1);
  });

  test('finds the job of an sbatch that timed out', async () => {
    const login = await startLoginNode(lab);
    login.wrap('sbatch', `first 1 && { "$REAL" --begin=now+5 "$@" >/dev/null; ${TIMED_OUT}; }`);
    await expectOnce(login, await login.sortie(run(login)));
    expect(login.calls('sbatch')).toHaveLength(1);
  });

  test('runs the code once when that job turns up after its replacement', async () => {
    const login = await startLoginNode(lab);
    login.wrap('sbatch', `first 1 && { printf '%q ' "$REAL" "$@" >"$FIXTURE/late"; ${TIMED_OUT}; }`);
    const ended = await login.sortie(run(login));
    expect((await lab.sh(`bash ${login.folder}/late`)).code).toBe(0);
    await expectOnce(login, ended);
  });

  test('runs the code once when that job overtakes its replacement', async () => {
    const login = await startLoginNode(lab);
    const overtake = `bash "$FIXTURE/late" >/dev/null; ${login.until('ran')}`;
    login.wrap('sbatch', `first 1 && { printf '%q ' "$REAL" "$@" >"$FIXTURE/late"; ${TIMED_OUT}; }; ${overtake}`);
    await expectOnce(login, await login.sortie(run(login)));
  });

  test.for([
    ['after sbatch', (login) => `first 1 && { "$REAL" "$@"; touch "$FIXTURE/there"; ${login.until('cut')}; exit; }`],
    ['before sbatch', (login) => `first 1 && { touch "$FIXTURE/there"; ${login.until('cut')}; }`],
    [
      'while sbatch times out',
      (login) => `first 2 && { touch "$FIXTURE/there"; ${login.until('cut')}; sleep 3; ${TIMED_OUT}; }`,
    ],
  ])('runs the code once when the link drops %s', async ([, wrapper]) => {
    const login = await startLoginNode(lab);
    login.wrap('sbatch', wrapper(login));
    const started = login.start(run(login));
    await until(() => existsSync(join(login.folder, 'there')));
    login.link.cut();
    await until(() => started.stderr.includes('reconnecting'));
    login.open('cut');
    await expectOnce(login, await started.ended);
  });

  test('leaves no run when killed during the upload, and a whole one when killed during sbatch', async () => {
    const login = await startLoginNode(lab);
    login.write({ data: Buffer.from(Array.from({ length: 200_000 }, () => crypto.randomUUID()).join('')) });
    const count = ['run', '-d', '--', ...login.recordingJob('ran', 'wc -c <data')];
    // The login node stops reading at the first piece, so the request behind the upload cannot arrive.
    login.wrap('head', login.until('cut'));
    const uploading = login.start(count);
    await until(() => login.calls('head').length > 0);
    login.link.cut();
    uploading.kill('SIGKILL');
    await uploading.ended;
    login.open('cut');
    expect(await login.json(['ls', '--all'])).not.toContainEqual(expect.objectContaining({ kind: 'job' }));

    login.wrap('sbatch', login.until('killed'));
    const submitting = login.start(count);
    await until(() => login.calls('sbatch').length > 0);
    submitting.kill('SIGKILL');
    await submitting.ended;
    login.open('killed');
    expect(await login.sortie(['logs', '-f'])).toMatchObject({ stdout: '7200000\n' });
    expect(login.lines('ran')).toHaveLength(1);
  });

  test('sends the code again after a purge behind the laptop’s cache', async () => {
    const login = await startLoginNode(lab);
    login.write({ a: 'first\n', b: 'kept\n' });
    const show = ['run', '--', 'cat', 'a', 'b'];
    expect((await login.sortie(show)).stdout).toBe('first\nkept\n');
    await drained(login);
    rmSync(login.root, { recursive: true, maxRetries: 5 });
    await login.inside('rm -rf /tmp/sortie-*');
    login.write({ a: 'second\n' });
    expect(await login.sortie(show)).toMatchObject({ code: 0, stdout: 'second\nkept\n' });
  });

  test('gives each of 20 clients its own code while rm cleans up', async () => {
    const login = await startLoginNode(lab);
    login.write({ shared: 'shared\n' });
    const live = await login.json(['run', '-d', '--', 'bash', '-c', `${login.until('end')}; cat shared`]);
    const cleaner = await login.connect();
    let isBusy = true;
    const cleaning = (async () => {
      for (; isBusy; await cleaner.remove({ olderThan: '1s' })) await new Promise((resume) => setTimeout(resume, 300));
    })();
    const numbers = Array.from({ length: 20 }, (_, number) => number);
    const submitted = await Promise.all(
      numbers.map((number) => {
        login.write({
          [`p${number}/sortie.yaml`]: `run: cat shared own >${login.folder}/saw.${number}`,
          [`p${number}/shared`]: 'shared\n',
          [`p${number}/own`]: `${number}\n`,
        });
        return login.sortie(['run', '-d'], { cwd: `p${number}` });
      }),
    );
    expect(submitted.filter(({ code }) => code !== 0)).toEqual([]);
    await until(async () => (await jobsOf(login)).length === 1, 'the twenty to end');
    await until(() => readdirSync(join(login.store, 'runs')).length === 1, 'rm to catch up');
    isBusy = false;
    await cleaning;
    expect(numbers.map((number) => login.lines(`saw.${number}`))).toEqual(
      numbers.map((number) => ['shared', `${number}`]),
    );
    login.open('end');
    expect((await login.sortie(['logs', '-f', live.id])).stdout).toBe('shared\n');
  });
});

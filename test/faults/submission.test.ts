import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { type Lab, startCluster, until } from '../support/cluster.js';
import { openDoor } from './door.js';

vi.setConfig({ maxConcurrency: 12, testTimeout: 240_000 });

const TIMED_OUT =
  "echo 'sbatch: error: Batch job submission failed: Socket timed out on send/recv operation' >&2; exit 1";
let lab: Lab;
beforeAll(async () => {
  lab = await startCluster();
});

const jobsOf = async (door) =>
  (await lab.sh('squeue -h -o %Z')).stdout.split('\n').filter((line) => line.startsWith(door.root));
const drained = (door) => until(async () => (await jobsOf(door)).length === 0, 'the queue to empty');

async function expectOnce(door, ended) {
  expect(ended, ended.stderr).toMatchObject({ code: 3, stdout: 'hello\n' });
  await drained(door);
  const runs = (await door.json(['ls'])).filter(({ kind }) => kind === 'job');
  expect(runs).toMatchObject([{ state: 'failed', exitCode: 3, attempt: 1 }]);
  expect(door.lines('ran')).toEqual([runs[0].id]);
}
const run = (door) => ['run', '--', ...door.noting('ran', 'echo hello; exit 3')];

describe.concurrent('submitting', () => {
  test('gives up on a controller that stays away, and a job that arrives later runs nothing', async () => {
    const door = await openDoor(lab);
    door.wrap('sbatch', `printf '%q ' "$REAL" "$@" >"$DOOR/late"; ${TIMED_OUT}`);
    const { code, stderr } = await door.sortie(run(door));
    expect(code).toBe(125);
    expect(stderr).toMatch(/Trying again for up to \d+ s[\s\S]*within 60 s[\s\S]*Nothing was queued/);
    expect(door.calls('sbatch').length).toBeLessThan(14);
    await lab.sh(`bash ${door.folder}/late`);
    await drained(door);
    expect([door.lines('ran'), readdirSync(join(door.store, 'runs'))]).toEqual([[], []]);
  });

  test('waits for a controller that is down, and says so', async () => {
    const own = await startCluster({ slurmConf: ['MessageTimeout=3'] });
    const door = await openDoor(own);
    await own.stopController();
    const started = door.start(run(door));
    await until(() => started.stderr.includes('Trying again'));
    await own.startController();
    expect(await started.ended).toMatchObject({ code: 3, stdout: 'hello\n' });
    expect(door.lines('ran')).toHaveLength(1);
  });

  test('finds the job of an sbatch that timed out', async () => {
    const door = await openDoor(lab);
    door.wrap('sbatch', `first 1 && { "$REAL" --begin=now+5 "$@" >/dev/null; ${TIMED_OUT}; }`);
    await expectOnce(door, await door.sortie(run(door)));
    expect(door.calls('sbatch')).toHaveLength(1);
  });

  test('runs the code once when that job turns up after its replacement', async () => {
    const door = await openDoor(lab);
    door.wrap('sbatch', `first 1 && { printf '%q ' "$REAL" "$@" >"$DOOR/late"; ${TIMED_OUT}; }`);
    const ended = await door.sortie(run(door));
    expect((await lab.sh(`bash ${door.folder}/late`)).code).toBe(0);
    await expectOnce(door, ended);
  });

  test('runs the code once when that job overtakes its replacement', async () => {
    const door = await openDoor(lab);
    const overtake = `bash "$DOOR/late" >/dev/null; ${door.until('ran')}`;
    door.wrap('sbatch', `first 1 && { printf '%q ' "$REAL" "$@" >"$DOOR/late"; ${TIMED_OUT}; }; ${overtake}`);
    await expectOnce(door, await door.sortie(run(door)));
  });

  test.for([
    ['after sbatch', (door) => `first 1 && { "$REAL" "$@"; touch "$DOOR/there"; ${door.until('cut')}; exit; }`],
    ['before sbatch', (door) => `first 1 && { touch "$DOOR/there"; ${door.until('cut')}; }`],
    [
      'while sbatch times out',
      (door) => `first 2 && { touch "$DOOR/there"; ${door.until('cut')}; sleep 3; ${TIMED_OUT}; }`,
    ],
  ])('runs the code once when the link drops %s', async ([, wrapper]) => {
    const door = await openDoor(lab);
    door.wrap('sbatch', wrapper(door));
    const started = door.start(run(door));
    await until(() => existsSync(join(door.folder, 'there')));
    door.link.cut();
    await until(() => started.stderr.includes('reconnecting'));
    door.open('cut');
    await expectOnce(door, await started.ended);
  });

  test('leaves no run when killed during the upload, and a whole one when killed during sbatch', async () => {
    const door = await openDoor(lab);
    door.write({ data: Buffer.from(Array.from({ length: 200_000 }, () => crypto.randomUUID()).join('')) });
    const count = ['run', '-d', '--', ...door.noting('ran', 'wc -c <data')];
    // The login node stops reading at the first piece, so the order behind the upload cannot arrive.
    door.wrap('head', door.until('cut'));
    const uploading = door.start(count);
    await until(() => door.calls('head').length > 0);
    door.link.cut();
    uploading.kill('SIGKILL');
    await uploading.ended;
    door.open('cut');
    expect(await door.json(['ls', '--all'])).not.toContainEqual(expect.objectContaining({ kind: 'job' }));

    door.wrap('sbatch', door.until('killed'));
    const submitting = door.start(count);
    await until(() => door.calls('sbatch').length > 0);
    submitting.kill('SIGKILL');
    await submitting.ended;
    door.open('killed');
    expect(await door.sortie(['logs', '-f'])).toMatchObject({ stdout: '7200000\n' });
    expect(door.lines('ran')).toHaveLength(1);
  });

  test('sends the code again after a purge behind the laptop’s cache', async () => {
    const door = await openDoor(lab);
    door.write({ a: 'first\n', b: 'kept\n' });
    const show = ['run', '--', 'cat', 'a', 'b'];
    expect((await door.sortie(show)).stdout).toBe('first\nkept\n');
    await drained(door);
    rmSync(door.root, { recursive: true, maxRetries: 5 });
    await door.inside('rm -rf /tmp/sortie-*');
    door.write({ a: 'second\n' });
    expect(await door.sortie(show)).toMatchObject({ code: 0, stdout: 'second\nkept\n' });
  });

  test('gives each of 20 clients its own code while rm cleans up', async () => {
    const door = await openDoor(lab);
    door.write({ shared: 'shared\n' });
    const live = await door.json(['run', '-d', '--', 'bash', '-c', `${door.until('end')}; cat shared`]);
    const cleaner = await door.connect();
    let isBusy = true;
    const cleaning = (async () => {
      for (; isBusy; await cleaner.remove({ olderThan: '1s' })) await new Promise((resume) => setTimeout(resume, 300));
    })();
    const numbers = Array.from({ length: 20 }, (_, number) => number);
    const submitted = await Promise.all(
      numbers.map((number) => {
        door.write({
          [`p${number}/sortie.yaml`]: `run: cat shared own >${door.folder}/saw.${number}`,
          [`p${number}/shared`]: 'shared\n',
          [`p${number}/own`]: `${number}\n`,
        });
        return door.sortie(['run', '-d'], { cwd: `p${number}` });
      }),
    );
    expect(submitted.filter(({ code }) => code !== 0)).toEqual([]);
    await until(async () => (await jobsOf(door)).length === 1, 'the twenty to end');
    await until(() => readdirSync(join(door.store, 'runs')).length === 1, 'rm to catch up');
    isBusy = false;
    await cleaning;
    expect(numbers.map((number) => door.lines(`saw.${number}`))).toEqual(
      numbers.map((number) => ['shared', `${number}`]),
    );
    door.open('end');
    expect((await door.sortie(['logs', '-f', live.id])).stdout).toBe('shared\n');
  });
});

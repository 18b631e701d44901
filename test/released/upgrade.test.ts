// A user upgrades while jobs are queued or running. Those jobs keep the release's cluster-side program.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { newUser, type User, until } from '../support/user.js';
import { buildRelease, cliOf, RELEASES } from './releases.js';

const lab = await sharedCluster();
const builds = await Promise.all(RELEASES.map(async (commit) => [commit, await buildRelease(commit)]));

const HELD = ['--detach', '--sbatch', 'hold'];
const logOf = async (user: User, ...args: string[]) => (await user.sortie(['logs', ...args])).stdout;

async function releaseHold({ slurmIds }) {
  expect(await lab.sh(`scontrol release ${slurmIds.join(',')}`)).toMatchObject({ code: 0 });
}

describe.for(builds)('after an upgrade from %s', { timeout: 300_000 }, ([, build]) => {
  /** `user` runs today's CLI. `released` runs the release's, with the same config, cache and project. */
  async function upgradingUser(job = {}) {
    const user = await newUser(lab);
    user.write({ 'sortie.yaml': JSON.stringify(job), 'code.txt': 'as submitted\n' });
    const released = async (command: string, ...args: string[]) => {
      const words = [cliOf(build), command, '--json', ...args];
      const { code, stdout, stderr } = await runProcess(process.execPath, words, { cwd: user.project, env: user.env });
      if (code !== 0) throw new Error(`The released ${command} exited ${code}:\n${stdout}${stderr}`);
      return JSON.parse(stdout);
    };
    return { user, released };
  }

  test.concurrent('a queued job starts with its secret, is followed to its end, and is pulled', async () => {
    const run = 'cat code.txt; echo "${#TOKEN} letters" > out; exit 3';
    const { user, released } = await upgradingUser({ secrets: ['TOKEN'], run });
    user.write({ '../secrets.env': 'TOKEN=hunter2\n' });
    const queued = await released('run', ...HELD, '--dotenv', '../secrets.env');
    user.write({ 'code.txt': 'edited later\n' });
    expect(await user.json(['status', queued.id])).toMatchObject([{ state: 'pending', slurmIds: queued.slurmIds }]);

    const following = user.start(['logs', '--follow', queued.id]);
    await releaseHold(queued);
    expect((await following.ended).stdout).toBe('as submitted\n');
    expect(await user.json(['wait', queued.id])).toMatchObject([{ state: 'failed', exitCode: 3 }]);
    expect((await user.json(['pull', queued.id])).files).toMatchObject([{ path: 'out' }]);
    expect(readFileSync(join(user.project, queued.id, 'out'), 'utf8')).toBe('7 letters\n');
    expect(readdirSync(join(user.root, 'lab/runs', queued.id))).not.toContain('secrets');
  });

  test.concurrent('a queued sweep runs its tasks, and the one that fails is retried', async () => {
    const run = '[ $n.$SORTIE_ATTEMPT != 2.1 ]; echo "{\\"n\\": $n}" > $SORTIE_RESULT';
    const { user, released } = await upgradingUser({ sweep: { n: [1, 2, 3] }, setup: 'true', run });
    const queued = await released('run', ...HELD);
    expect(await user.json(['status', queued.id])).toMatchObject([{ counts: { pending: 3 } }]);
    await releaseHold(queued);
    expect(await user.json(['wait', queued.id])).toMatchObject([{ counts: { completed: 2, failed: 1 } }]);
    expect(await user.json(['retry', queued.id, '--sbatch', 'hold=false'])).toMatchObject({ state: 'completed' });
    expect((await user.json(['results', queued.id])).map(({ result }) => result.n)).toEqual([1, 2, 3]);
  });

  test.concurrent('a queued pipeline follows its conditions', async () => {
    const { user, released } = await upgradingUser({
      jobs: {
        prepare: { sbatch: { hold: true }, run: 'echo prepared > out' },
        train: { after: 'prepare', links: { in: { run: 'prepare', path: 'out' } }, run: 'cat in; false' },
        evaluate: { after: 'train', run: 'true' },
      },
    });
    const queued = await released('run', '--detach');
    expect(await user.json(['status', queued.id])).toMatchObject([{ state: 'pending' }]);
    await releaseHold(queued.jobs.prepare);
    const jobs = { prepare: { state: 'completed' }, train: { state: 'failed' }, evaluate: { state: 'cancelled' } };
    expect(await user.json(['wait', queued.id])).toMatchObject([{ state: 'failed', jobs }]);
    expect(await logOf(user, 'train')).toBe('prepared\n');
  });

  test.concurrent("a new job waits for a queued one, and shares that one's environment", async () => {
    const setup = { run: 'echo $SORTIE_RUN_ID > $SORTIE_ENV/builder', inputs: ['code.txt'] };
    const { user, released } = await upgradingUser({ setup });
    const first = await released('run', ...HELD, '--', 'sh', '-c', 'echo first > out');
    const dependent = ['--after', first.id, '--link', `in=run:${first.id}/out`];
    const second = await user.json(['run', '--detach', ...dependent, '--', 'sh', '-c', 'cat in $SORTIE_ENV/builder']);
    expect(second.state).toBe('pending');
    await releaseHold(first);
    expect(await user.json(['wait', second.id])).toMatchObject([{ state: 'completed' }]);
    expect(await logOf(user, second.id)).toBe(`first\n${first.id}\n`);
  });

  test.concurrent('an allocation takes commands, edits and runs, and is released', async () => {
    const { user, released } = await upgradingUser({ cpus: 2, time: '10m' });
    const { id } = await released('up', 'dev');
    await released('exec', 'dev', '--', 'sh', '-c', 'echo kept > notes');
    expect(await user.json(['up', 'dev'])).toMatchObject({ id, ready: true });

    user.write({ 'code.txt': 'edited later\n' });
    const command = await user.sortie(['exec', 'dev', '--', 'sh', '-c', 'cat code.txt notes -; exit 4'], {
      input: 'in\n',
    });
    expect(command).toMatchObject({ code: 4, stdout: 'edited later\nkept\nin\n' });
    const inside = await user.sortie(['run', '--in', 'dev', '--', 'cat', 'code.txt']);
    expect(inside).toMatchObject({ code: 0, stdout: 'edited later\n' });

    await user.sortie(['down', 'dev']);
    expect(await user.json(['wait', id])).toMatchObject([{ state: 'cancelled', done: true }]);
    expect(await user.json(['pull', id, '--list'])).toMatchObject([{ path: 'notes' }]);
  });

  test.concurrent('a running job is signalled, entered and cancelled', async () => {
    const run =
      'trap "echo signalled" USR1; trap "echo cleaned up; exit" TERM; echo up; while :; do sleep 0.1 & wait || true; done';
    const { user, released } = await upgradingUser({ run });
    const { id } = await released('run', '--detach');
    await until(async () => (await logOf(user, id)) === 'up\n', 'the job to start');
    expect(await user.sortie(['exec', id, '--', 'cat', 'code.txt'])).toMatchObject({ stdout: 'as submitted\n' });
    await user.sortie(['cancel', id, '--signal', 'USR1']);
    await until(async () => (await logOf(user, id)).includes('signalled'), 'the signal to arrive');

    await user.sortie(['cancel', id]);
    expect(await user.json(['wait', id])).toMatchObject([{ state: 'cancelled', exitCode: 130 }]);
    expect(await logOf(user, id)).toContain('cleaned up\n');
  });
});

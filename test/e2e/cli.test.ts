import { beforeAll, describe, expect, test } from 'vitest';
import { sharedCluster, type TestCluster } from '../support/cluster.js';
import { cli } from '../support/repository.js';
import { onTerminal } from '../support/terminal.js';
import { newUser, until } from '../support/user.js';

const HELD = ['--sbatch', 'begin=now+1hour'];
const COLOUR = /\x1b\[\d+m/;

let lab: TestCluster;
beforeAll(async () => {
  lab = await sharedCluster();
});

describe('in a pipe', () => {
  test('a failed run gives its code and says why, without repeating its output', async () => {
    const user = await newUser(lab);
    const ran = await user.sortie(['run', '-J', 'bad', '--', 'sh', '-c', 'echo "oh no"; exit 3']);
    expect(ran).toMatchObject({ code: 3, stdout: 'oh no\n' });
    expect(ran.stderr).toMatch(/bad-\w+ failed.*exit code 3/);
    expect(ran.stderr).not.toMatch(/oh no|\x1b/);
    expect((await user.sortie(['status'])).stdout).toMatch(/Last lines\n {2}oh no/);
    expect((await user.sortie(['wait', 'bad'])).code).toBe(3);

    const again = await user.sortie(['retry', 'bad', '--json']);
    expect(JSON.parse(again.stdout)).toMatchObject({ attempt: 2, exitCode: 3, done: true });
    expect(again.stderr).toContain('oh no\n');
  });

  test('Ctrl-C detaches; a shared name is refused until --all', async () => {
    const user = await newUser(lab);
    const first = user.start(['run', '-J', 'twin', ...HELD, '--', 'true']);
    await until(() => first.stderr.includes('Queued'), 'the reason to wait');
    first.kill('SIGINT');
    expect(await first.ended).toMatchObject({ code: 130, stderr: expect.stringMatching(/sortie logs -f twin-/) });
    expect((await user.sortie(['run', '-d', '-J', 'twin', ...HELD, '--', 'true'])).stdout).toMatch(/^twin-\w+\n$/);

    expect((await user.sortie(['wait', 'twin', '--timeout', '1s'])).code).toBe(124);
    expect((await user.json(['cancel', 'twin'])).error.code).toBe('ambiguous');
    expect((await user.json(['rm', 'twin'])).error.code).toBe('ambiguous');
    expect(await user.json(['cancel', 'twin', '--all'])).toMatchObject([
      { state: 'cancelled' },
      { state: 'cancelled' },
    ]);
    expect((await user.sortie(['wait', 'twin'])).code).toBe(130);
    expect(await user.json(['rm', 'twin', '--all'])).toHaveLength(2);
  });

  test('a slow reader gets every byte, and one that leaves causes no noise', async () => {
    const user = await newUser(lab);
    const ran = await user.sortie(['run', '--', 'seq', '400000']);
    expect(ran.stdout.split('\n')).toHaveLength(400_001);
    const reader = user.start(['logs']);
    reader.child.stdout.once('data', () => reader.child.stdout.destroy());
    expect(await reader.ended).toMatchObject({ code: 0, stderr: '' });
  });

  test('inside a job, sortie finds that cluster and root with no config', async () => {
    const user = await newUser(lab);
    const ran = await user.sortie(['run', '-J', 'outer', '--', 'node', cli, 'status', 'outer', '--json']);
    expect(JSON.parse(ran.stdout)).toMatchObject([{ name: 'outer', cluster: 'lab', state: 'running' }]);
  });

  test('Ctrl-C while an allocation is queued says how to release it', async () => {
    const user = await newUser(lab);
    const up = user.start(['up', 'dev', ...HELD]);
    await until(() => up.stderr.includes('Queued'), 'the reason to wait');
    up.kill('SIGINT');
    expect(await up.ended).toMatchObject({
      code: 130,
      stderr: expect.stringMatching(/stays in the queue.*\n.*sortie down dev/),
    });
    expect(await user.json(['down', 'dev'])).toMatchObject({ done: true });
  });
});

describe('on a terminal', () => {
  test('a sweep shows a bar, then its failed tasks and results', async () => {
    const user = await newUser(lab);
    const go = `${user.home}/go`;
    const work = 'echo "{\\"square\\": $((n * n))}" >"$SORTIE_RESULT"; [ $n != 2 ]';
    const script = `until [ -e ${go} ]; do sleep 0.1; done; ${work}`;
    const sweep = await onTerminal(user, ['run', '-J', 'grid', '--sweep', 'n=1,2,3', '--', 'sh', '-c', script]);
    await until(() => /░ \d\/3/.test(sweep.stdout), 'the bar');
    user.write({ [go]: '' });
    const { code, stdout } = await sweep.ended;
    expect(code).toBe(1);
    expect(stdout).toMatch(COLOUR);
    expect((await user.sortie(['status', 'grid'])).stdout).toMatch(/Failed tasks\n {2}1 {2}n=2 {2}exit code 1\n/);
    const csv = (await user.sortie(['results', 'grid', '--csv', '--sort', '-square'])).stdout;
    expect(csv).toMatch(/^index,n,state,seconds,square\n2,3,completed,\d+,9\n1,2,failed,\d+,4\n0,1,completed,\d+,1\n$/);

    expect(await user.json(['rm', '--older-than', '0', '--dry-run'])).toMatchObject([{ name: 'grid' }]);
  });

  test('rm --older-than asks first', async () => {
    const user = await newUser(lab);
    await user.sortie(['run', '-J', 'old', '--', 'true']);
    expect((await user.sortie(['rm', '--older-than', '0'])).code).toBe(2);
    for (const [answer, left] of [
      ['n', 1],
      ['y', 0],
    ]) {
      const rm = await onTerminal(user, ['rm', '--older-than', '0'], { NO_COLOR: '1' });
      await until(() => rm.stdout.includes('[y/N]'), 'the question');
      rm.stdin.write(`${answer}\n`);
      expect((await rm.ended).stdout).not.toMatch(COLOUR);
      expect(await user.json(['ls', '--name', 'old'])).toHaveLength(left);
    }
  });

  test('ls --watch stays live and gives the screen back', async () => {
    const user = await newUser(lab);
    const watch = await onTerminal(user, ['ls', '--watch', '--name', 'late']);
    await until(() => watch.stdout.includes('No runs.'), 'the first screen');
    await user.sortie(['run', '-d', '-J', 'late', ...HELD, '--', 'true']);
    await until(() => /late-.*pending/.test(watch.stdout), 'the new run');
    watch.stdin.write('\x03');
    expect(await watch.ended).toMatchObject({ code: 0, stdout: expect.stringMatching(/\x1b\[\?1049l$/) });
  });
});

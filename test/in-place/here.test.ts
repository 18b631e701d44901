import { mkdirSync, readdirSync, readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { withoutOwnSbatch } from '../support/own-sbatch.js';
import { runProcess } from '../support/process.js';
import { newUser, type User } from '../support/user.js';

const lab = await sharedCluster();
const textOf = (user: User, path: string) => readFileSync(join(user.project, path), 'latin1');
const filesWith = async (text: string, folder: string) => (await runProcess('grep', ['-rlF', text, folder])).stdout;

describe.concurrent('--here', () => {
  test("a script gets the folder and the environment that sbatch gives it, and they stay the user's", async () => {
    const user = await newUser(lab);
    const folder = 'odd $HOME ';
    user.write({
      [`${folder}/job.sh`]: [
        '#!/bin/bash',
        '#SBATCH --mem=50M',
        '#SBATCH --output=/dev/null',
        '{ pwd; umask; greet you; printenv CANARY LINES_OF_TEXT BYTES LANG; echo "$PATH" | grep -o /run/cluster.*; } >"$1"',
      ].join('\n'),
    });
    const { code, stderr } = await user.shellOnLogin(
      String.raw`set -e
      greet() { echo "hello $1"; }
      export -f greet
      export CANARY=canary-$((6 * 7)) LINES_OF_TEXT=$'a\\n\n0 %s\t' BYTES=$'caf\xe9' PATH=$PATH:/opt/mine
      umask 027
      sbatch --wait job.sh by-sbatch &
      SORTIE_DEBUG=1 sortie run --here job.sh -- by-sortie
      wait
      sortie status job --json >../status.json`,
      { cwd: folder },
    );
    expect(code, stderr).toBe(0);
    expect(textOf(user, `${folder}/by-sortie`)).toContain('0027\nhello you\ncanary-42\n');
    expect(withoutOwnSbatch(textOf(user, `${folder}/by-sortie`))).toBe(textOf(user, `${folder}/by-sbatch`));
    expect(stderr).not.toContain('canary-42');
    expect(await filesWith('canary-42', user.root)).toBe('');
    expect(textOf(user, 'status.json')).not.toContain('canary-42');

    expect(await user.sortie(['rm', '--yes', 'job'])).toMatchObject({ code: 0 });
    expect(readdirSync(join(user.project, folder)).sort()).toEqual(['by-sbatch', 'by-sortie', 'job.sh']);
  });

  test('holds for workers, for a requeue, inside an allocation, and in a pipeline', async () => {
    const user = await newUser(lab, { cluster: { defaults: { here: true, memory: '50M' } } });
    user.write({
      'pipeline.yaml': `jobs:
        packed: {sweep: {n: [0, 1]}, workers: 1, run: 'echo $MINE >packed.$n'}
        requeued: {retry: {attempts: 2, on: [7]}, run: 'echo $MINE >>requeued; ((SORTIE_ATTEMPT > 1)) || exit 7'}
        copied: {here: false, run: 'echo "copied \${MINE-nothing}"'}
        built: {setup: {run: 'echo $MINE >built', on: login}, links: {data: $DATA}, run: 'cat data >>built'}`,
      'data.txt': 'data\n',
    });
    const { code, stdout, stderr } = await user.shellOnLogin(`set -e
      OLD=old sortie up held --cpus 1 --memory 100M >&2
      export MINE=mine DATA=$PWD/data.txt
      sortie run --in held -- bash -c 'echo $MINE \${OLD-} \${SLURM_JOB_ID:+in a job} >inside'
      sortie down held >&2
      sortie run pipeline.yaml >&2
      sortie logs pipeline`);
    expect(code, stderr).toBe(0);
    expect(stdout).toContain('copied nothing');
    const files = ['packed.0', 'packed.1', 'requeued', 'built', 'inside'];
    expect(files.map((name) => textOf(user, name))).toEqual([
      'mine\n',
      'mine\n',
      'mine\nmine\n',
      'mine\ndata\n',
      'mine in a job\n',
    ]);
  });

  test('a retry stays in the folder, takes the present shell, and says what that lacks', async () => {
    const user = await newUser(lab);
    mkdirSync(join(user.project, 'other'));
    const { stderr } = await user.shellOnLogin(`
      MINE=first ONCE=1 LOADEDMODULES=gcc sortie run --here --memory 50M --name again -- bash -c 'echo $MINE >>seen'
      cd other; MINE=second sortie retry again`);
    expect(textOf(user, 'seen')).toBe('first\nsecond\n');
    expect(stderr).toContain('has other modules, and lacks LOADEDMODULES, ONCE.');

    const [retried, submitted] = await Promise.all([
      user.sortie(['retry', 'again']),
      user.sortie(['run', '--here', '--', 'true']),
    ]);
    expect(retried.stderr).toContain('from a shell on the login node of lab');
    expect(submitted.stderr).toContain('lab is reached over SSH');
    expect(await user.sortie(['retry', 'again', '--no-here'])).toMatchObject({ code: 0 });
    expect(textOf(user, 'seen')).toBe('first\nsecond\n\n');
  });

  test('notes suggest it, and remote:. is the current folder', async () => {
    const user = await newUser(lab);
    user.write({ 'sub/array.sh': '#!/bin/bash\n#SBATCH --array=0-1\n#SBATCH --partition=none\n', 'sub/large': '' });
    truncateSync(join(user.project, 'sub/large'), 2 * 1024 ** 2);
    const plan = (flags: string[], env = {}) => user.onLogin(['run', '--dry-run', ...flags], { cwd: 'sub', env });
    const [copied, large, here, dot] = await Promise.all([
      plan(['array.sh']),
      plan(['--max-upload', '1M', '--', 'true']),
      plan(['--here', '--max-upload', '1M', 'array.sh'], { SBATCH_PARTITION: 'gpu' }),
      plan(['--workdir', 'remote:.', '--', 'true']),
    ]);
    expect(copied.stderr).toContain('The script runs in a copy of the project');
    expect(copied.stderr).toMatch(/--folder shared, --here .* --sync/);
    expect(large.stderr).toMatch(/over the limit.*--here runs in this folder/s);
    expect(here.stdout, here.stderr).toContain('--partition=gpu');
    expect(here.stderr).not.toContain('--here');
    expect(dot.stdout).toContain(`cd ${user.project}/sub\n`);
  });
});

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { sharedCluster, type TestCluster } from '../support/cluster.js';
import { takeRequest } from '../support/slurm-request.js';
import { newUser } from '../support/user.js';

let lab: TestCluster;
beforeAll(async () => {
  lab = await sharedCluster();
});

/** Runs a file to its end. */
async function run(user, args) {
  const { stdout, stderr, code } = await user.sortie(['run', '--json', ...args]);
  expect(code, stdout + stderr).toBe(0);
  const ended = JSON.parse(stdout);
  return { ...ended, notes: stderr, log: (await user.sortie(['logs', ended.id])).stdout };
}

describe('an sbatch script', () => {
  test.each([
    ['short options', '-N2 -n 4 -c2 -t 5 -J "two words" --mem=100 # a comment'],
    [
      'abbreviations',
      "--nodes 2 --ntasks-per-no=2 --job=short --mem-per-c 50M\n--time=0-0:10 --nice=7 --comment='a # b'",
    ],
    ['GPUs', '-J gpus --gres=gpu:2 --exclusive --no-requeue -x gpu02\n--mail-type=END --mail-type=FAIL --mail-user me'],
    ['GPUs for each task', '-J each -n2 --gpus-per-task=1 --cpus-per-gpu=2 -N 1-2 -t 10 --time-min 2'],
    ['a heterogeneous job', '-J parts -t 5 -N1 -c2\nhetjob\n-N1 --gres=gpu:1 --mem=200M'],
  ])('asks Slurm for the same as under sbatch: %s', async (_, directives) => {
    const user = await newUser(lab);
    const script = `#!/bin/sh\n${`--begin=now+1hour\n${directives}`.replace(/^/gm, '#SBATCH ')}\ntrue\n`;
    user.write({ 'job.sh': script });
    const plain = await lab.sh('sbatch --parsable', { input: script });
    expect(plain.code, plain.stderr).toBe(0);
    const expected = await takeRequest(lab, plain.stdout.trim());
    const submitted = await user.json(['run', '-d', 'job.sh']);
    expect(submitted.error).toBeUndefined();
    expect(expected.length).toBeGreaterThan(10);
    expect(await takeRequest(lab, Number.parseInt(submitted.slurmIds[0], 10))).toEqual(expected);
  });

  test('runs once with its arguments, calls srun, and writes its own files too', async () => {
    const user = await newUser(lab);
    const lines = [
      '\ufeff#!/bin/bash',
      '#SBATCH -N2 --ntasks-per-node=1 -J own -o logs/%x.out -e logs/%x.err -i input.txt',
      'false',
      'echo "$1|$(cat "$SLURM_SUBMIT_DIR/input.txt")|$(cat)|$(srun hostname | sort -u | wc -l)"',
      'echo trouble >&2',
    ];
    user.write({ 'job.sh': `${lines.join('\r\n')}\r\n`, 'input.txt': 'shipped' });
    const { log, notes, directory } = await run(user, ['job.sh', '--', 'a $b']);
    expect(notes).toContain('as an sbatch script');
    expect(log.trim().split('\n').sort()).toEqual(['a $b|shipped|shipped|2', 'trouble']);
    expect(readFileSync(join(directory, 'logs/own.out'), 'utf8')).toBe('a $b|shipped|shipped|2\n');
    expect(readFileSync(join(directory, 'logs/own.err'), 'utf8')).toBe('trouble\n');
  });

  test('adds to its output file with --open-mode=append', async () => {
    const user = await newUser(lab);
    user.write({ 'job.sh': '#!/bin/sh\n#SBATCH -o out.txt --open-mode=append\necho new\n', 'out.txt': 'old\n' });
    const { directory } = await run(user, ['job.sh']);
    expect(readFileSync(join(directory, 'out.txt'), 'utf8')).toBe('old\nnew\n');
  });

  test.each(['NONE', 'A=1', 'ALL,A=1'])('runs with --export=%s', async (exported) => {
    const user = await newUser(lab);
    user.write({ 'job.sh': `#!/bin/sh\n#SBATCH --export=${exported}\necho "[$A]"\n` });
    expect((await run(user, ['job.sh'])).log).toBe(exported === 'NONE' ? '[]\n' : '[1]\n');
  });

  test('with --array is a run with tasks, by its own interpreter', async () => {
    const user = await newUser(lab);
    const script = '#!/usr/bin/env perl\n#SBATCH --array=3-7:4%1\n';
    user.write({ job: `${script}print "task $ENV{SLURM_ARRAY_TASK_ID} of $ENV{SLURM_ARRAY_TASK_COUNT}\\n";\n` });
    const { id, kind, counts } = await run(user, ['job']);
    expect({ kind, counts }).toMatchObject({ kind: 'sweep', counts: { completed: 2 } });
    expect((await user.sortie(['logs', id, '--task', '7'])).stdout).toBe('task 7 of 2\n');
  });

  test('with hetjob reaches each component', async () => {
    const user = await newUser(lab);
    const header = '#!/bin/bash\n#SBATCH -N1\n#SBATCH hetjob\n#SBATCH -N1 --gres=gpu:1\n';
    user.write({ 'job.sh': `${header}srun --het-group=1 sh -c 'echo "gpu \${CUDA_VISIBLE_DEVICES:+yes}"'\n` });
    expect((await run(user, ['job.sh'])).log).toBe('gpu yes\n');
  });
});

describe('a SkyPilot task', () => {
  const task = `num_nodes: 2
workdir: .
resources: {accelerators: 1, use_spot: true}
envs: {DATA: /sortie-test-data/a.txt}
file_mounts:
  ~/.config/tool/key: ../mounted/a.txt
  /sortie-test-data: ../mounted
setup: |
  false
  echo 'export FROM_SETUP=yes' >> ~/.bashrc
  echo "$SKYPILOT_SETUP_NODE_RANK $(hostname)" >> ~/sky_workdir/setups
run: |
  false
  echo "$SKYPILOT_NODE_RANK/$SKYPILOT_NUM_NODES gpus=$SKYPILOT_NUM_GPUS_PER_NODE $FROM_SETUP \\
  ips=$(echo "$SKYPILOT_NODE_IPS" | grep -cE '^[0-9.]+$') setups=$(cut -d' ' -f2 setups | sort -u | wc -l) \\
  $(cat ~/.config/tool/key /sortie-test-data/a.txt "$DATA")"
`;

  async function userWithTask() {
    const user = await newUser(lab);
    user.write({ 'task.yaml': task, '../mounted/a.txt': 'm' });
    return user;
  }

  test('runs on every node, in a home of its own', async () => {
    const { log, notes } = await run(await userWithTask(), ['task.yaml']);
    expect(notes).toMatch(/as a SkyPilot task[\s\S]*use_spot/);
    for (const rank of [0, 1]) expect(log).toContain(`${rank}/2 gpus=1 yes ips=2 setups=2 mmm\n`);
    const bashrc = join(lab.home, '.bashrc');
    expect(existsSync(bashrc) ? readFileSync(bashrc, 'utf8') : '').not.toContain('FROM_SETUP');
  });

  test('holds nodes with up', async () => {
    const user = await userWithTask();
    const held = await user.sortie(['up', 'dev', 'task.yaml']);
    expect(held.code, held.stderr).toBe(0);
    const { stdout } = await user.sortie(['exec', 'dev', '--', 'printenv', 'FROM_SETUP', 'SKYPILOT_NUM_NODES']);
    expect(stdout).toBe('yes\n2\n');
  });

  test('converted, has the same plan', async () => {
    const user = await userWithTask();
    user.write({ '.sortieignore': '*.yaml\n', 'converted.yaml': (await user.sortie(['convert', 'task.yaml'])).stdout });
    const plan = async (file) =>
      (await user.sortie(['run', '--dry-run', file])).stdout.replace(/task-[a-z0-9]{6}/g, 'ID');
    const original = await plan('task.yaml');
    expect(original).toContain('--nodes');
    expect(await plan('converted.yaml')).toBe(original);
  });

  test('can be swept, each task in its own ~/sky_workdir', async () => {
    const user = await newUser(lab);
    user.write({
      'task.yaml': 'num_nodes: 1\nsetup: echo made > ~/made\nrun: echo "$X" > ~/sky_workdir/x; cat ~/made x',
    });
    const { id } = await run(user, ['task.yaml', '--sweep', 'X=a,b']);
    expect((await user.sortie(['logs', id, '--task', '1'])).stdout).toMatch(/made\nb\n$/);
  });

  test('with several documents is a pipeline', async () => {
    const user = await newUser(lab);
    user.write({ 'task.yaml': 'name: both\n---\nname: a\nrun: echo 1\n---\nname: b\nrun: echo 2\n' });
    const { kind, jobs } = await run(user, ['task.yaml']);
    expect({ kind, jobs }).toMatchObject({
      kind: 'pipeline',
      jobs: { a: { state: 'completed' }, b: { state: 'completed' } },
    });
  });
});

test('an Oumi job runs setup and run in one shell, once, and leaves the real home alone', async () => {
  const user = await newUser(lab);
  user.write({
    key: 'mounted',
    'job.yaml': `user: me
working_dir: .
num_nodes: 2
resources: {cloud: slurm}
envs: {WHO: $USER}
file_mounts: {~/.ssh/sortie-test/key: key}
setup: |
  #SBATCH --ntasks-per-node=2
  local_value=kept
run: echo "$local_value $WHO $(srun hostname | wc -l) $(cat ~/.ssh/sortie-test/key)"
`,
  });
  expect((await run(user, ['job.yaml'])).log).toBe(`kept ${lab.userName} 4 mounted\n`);
  expect(existsSync(join(lab.home, '.ssh/sortie-test'))).toBe(false);
});

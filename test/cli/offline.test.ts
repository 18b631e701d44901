import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runProcess } from '../support/process.js';
import { cli } from '../support/repository.js';
import { newUser } from '../support/user.js';

test.each([
  [['stauts'], /Unknown command 'stauts'/, /Did you mean status/],
  [['run', '--nodez', '2'], /Unknown option/, /Did you mean --nodes/],
  [['run', 'python', 'train.py'], /Too many arguments/, /after --/],
  [['run', 'train.py'], /program/, /-- python train.py/],
  [['run', '--time', '3 parsecs', '--', 'true'], /--time/, /90s/],
  [['--on', 'nowhere', 'ls'], /no cluster "nowhere"/, /cluster add/],
  [['ls'], /No cluster is set up/, /sandbox up/],
  [['ls', '--state', 'runing'], /not a state/, /running/],
  [['logs', '--tail', '-1'], /--tail/, /--tail 3/],
  [['wait', 'x', '--timeout', '5'], /no unit/, /5s/],
  [['label', 'x'], /Which label/, /--note/],
  [['label', 'x', '--keep', '--no-keep'], /do not go together/, /one/],
  [['cancel'], /Which run/, /--experiment/],
  [['exec', 'dev', '--all', '--node', '1', '--', 'true'], /do not go together/, /one/],
  [['forward', 'dev', '70000'], /not a port/, /8888/],
  [['cp', 'a', 'b'], /Neither side/, /CLUSTER:PATH/],
])('%j is bad usage', async (args, message, hint) => {
  const user = await newUser();
  const { code, stdout, stderr } = await user.sortie(['--json', ...args], { env: { PATH: user.home } });
  expect({ code, stderr }).toEqual({ code: 2, stderr: '' });
  expect(JSON.parse(stdout).error).toMatchObject({
    message: expect.stringMatching(message),
    hint: expect.stringMatching(hint),
  });
});

test('help goes to stdout and errors to stderr', async () => {
  const user = await newUser();
  expect(await user.sortie([])).toMatchObject({ code: 0, stdout: expect.stringContaining('Runs:'), stderr: '' });
  expect((await user.sortie(['help', 'cluster', 'add'])).stdout).toContain('--preset');
  expect((await user.sortie(['--version'])).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
  expect(await user.sortie(['status', '--bogus'])).toMatchObject({
    code: 2,
    stdout: '',
    stderr: "error: Unknown option '--bogus'.\nSee `sortie status --help`.\n",
  });
});

test('init writes a file once, and convert prints one', async () => {
  const user = await newUser();
  user.write({ 'requirements.txt': '', 'job.sh': '#!/bin/bash\n#SBATCH -N 2\nhostname\n' });
  expect((await user.sortie(['init'])).code).toBe(0);
  expect(readFileSync(join(user.project, 'sortie.yaml'), 'utf8')).toContain('requirements.txt');
  user.write({ 'sortie.yaml': 'run: mine\n' });
  expect((await user.json(['init'])).error.code).toBe('conflict');
  expect(readFileSync(join(user.project, 'sortie.yaml'), 'utf8')).toBe('run: mine\n');
  expect((await user.sortie(['convert', 'job.sh'])).stdout).toContain('nodes: 2');
});

test('bash completes commands, flags, clusters and remembered runs', async () => {
  const user = await newUser();
  await user.sortie(['cluster', 'add', 'lab', '--ssh', 'lab.invalid', '--no-check']);
  const runs = [
    { id: 'dev-aaaaaa', name: 'dev', cluster: 'lab', kind: 'allocation' },
    { id: 'demo-bbbbbb', name: 'demo', cluster: 'lab', kind: 'job' },
  ];
  writeFileSync(join(user.env.XDG_CACHE_HOME, 'sortie/recent-runs.json'), JSON.stringify(runs));
  mkdirSync(join(user.home, 'bin'));
  symlinkSync(cli, join(user.home, 'bin/sortie'));
  const script =
    'eval "$(sortie completion bash)"; COMP_WORDS=(sortie "$@") COMP_CWORD=$#; _sortie; echo "${COMPREPLY[*]}"';
  const env = { ...user.env, PATH: `${user.home}/bin:${user.env.PATH}` };
  const complete = async (...words) => (await runProcess('bash', ['-c', script, '-', ...words], { env })).stdout.trim();

  expect(await complete('re')).toBe('retry results');
  expect(await complete('cluster', 'log')).toBe('login logout');
  expect(await complete('run', '--dr')).toBe('--dry-run');
  expect(await complete('run', '--ranks', '')).toBe('gpus');
  expect(await complete('ls', '--on', '')).toBe('lab sandbox');
  expect(await complete('--on', 'lab', 'logs', '--tail', '5', 'dem')).toBe('demo demo-bbbbbb');
  expect(await complete('exec', 'de')).toBe('dev');
  expect(await complete('exec', 'dev', '--', 'de')).toBe('');
});

import { cpSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { offlinePython } from '../support/python.js';
import { cli, repository } from '../support/repository.js';
import { newUser } from '../support/user.js';

const [lab, python] = await Promise.all([sharedCluster(), offlinePython()]);

async function researcher(example?: string) {
  const user = await newUser(lab, { cluster: { prolog: python.prolog, defaults: { memory: '1G' } } });
  if (example) cpSync(join(repository, 'examples', example), user.project, { recursive: true });
  const env = {
    ...user.env,
    PATH: `${python.bin}:${user.env.PATH}`,
    NODE: process.execPath,
    CLI: cli,
    WHEELS: python.wheels,
  };
  const offline = 'sortie() { "$NODE" "$CLI" "$@"; }; uv() { command uv "$@" --no-index --find-links "$WHEELS"; }';
  /** Types the lines into the laptop's shell, and gives what they print. */
  const type = async (lines: string, code = 0) => {
    const ended = await runProcess('bash', ['-ec', `${offline}\n${lines}`], { env, cwd: user.project });
    expect(ended.code, ended.stdout + ended.stderr).toBe(code);
    return ended.stdout + ended.stderr;
  };
  return { ...user, type };
}

test.concurrent('the guide: init, train on linked data, break, fix, resume, evaluate, pull', async () => {
  const user = await researcher('uv');
  const guide = readFileSync(join(repository, 'docs/environments.md'), 'utf8').split(
    '## A project from start to end',
  )[1];
  const [prepare, train, resume, evaluate] = [...guide.matchAll(/^```sh\n(.*?)^```/gms)].map(([, lines]) =>
    lines.replaceAll('datasets/', `${basename(user.root)}/datasets/`),
  );
  const good = readFileSync(join(user.project, 'train.py'), 'utf8');
  await user.type(prepare);
  user.write({ 'train.py': good.replace('    loss =', '    assert epoch < 8, "a bug"\n    loss =') });
  expect(await user.type(train, 1)).toMatch(/\+ tabulate.*epoch 7: loss.*AssertionError: a bug/s);

  user.write({ 'train.py': good });
  const resumed = await user.type(resume);
  expect(resumed).toMatch(/epoch 8: loss.*epoch 20: loss/s);
  expect(resumed).not.toMatch(/epoch 1:|\+ tabulate/);

  expect(await user.type(evaluate)).not.toContain('+ tabulate');
  const scores = JSON.parse(readFileSync(join(user.project, 'results/scores.json'), 'utf8'));
  expect(scores.epoch).toBe(20);
  expect(scores.accuracy).toBeGreaterThan(0.9);
  expect(await user.type('sortie pull train --list')).toMatch(/^[^\n]*checkpoints\/last\.json[^\n]*\n$/);
});

test.concurrent('the uv example', async () => {
  const user = await researcher('uv');
  expect(await user.type('uv lock; sortie run')).toMatch(/accuracy.*20 +(1|0\.9\d)/s);
});

test.concurrent('the conda example, and what init writes for it', async () => {
  const user = await researcher('conda');
  const report = /node +[cg]pu0\d\npython +3\.12\..*\nenvironment +\S+\/envs\//;
  expect(await user.type('sortie run')).toMatch(report);
  rmSync(join(user.project, 'sortie.yaml'));
  expect(await user.type('sortie init; sortie run -- python report.py')).toMatch(report);
});

test.concurrent('init suits a pip project with a src layout, run from a subfolder', async () => {
  const user = await researcher();
  user.write({
    'requirements.txt': 'tabulate\n',
    'src/mine.py': 'WORD = "own"',
    'scripts/go.py': 'import tabulate, mine; print(mine.WORD, "code")',
  });
  expect(await user.type('sortie init; cd scripts; sortie run -- python go.py')).toContain('own code\n');
});

test.concurrent('init suits an npm project', async () => {
  const user = await researcher();
  user.write({
    '../word/package.json': '{"name": "word", "version": "1.0.0"}',
    '../word/index.js': 'module.exports = "installed";',
    'package.json': '{}',
    '.npmrc': 'offline=true\naudit=false\nupdate-notifier=false\n',
    'main.mjs': 'import word from "word"; console.log(word, "code");',
  });
  await user.type(`npm pack --silent ../word --pack-destination ..; npm install --package-lock-only ../word-1.0.0.tgz
    sed -i "s|file:\\.\\./|file:$PWD/../|" package.json package-lock.json`);
  expect(await user.type('sortie init; sortie run -- node main.mjs')).toContain('installed code\n');
});

test.concurrent('runs that share an editable install each import their own code', async () => {
  const user = await researcher();
  const install =
    'uv venv -q --system-site-packages "$SORTIE_ENV"; "$SORTIE_ENV/bin/python" -m pip install -q --no-build-isolation -e .';
  user.write({
    'pyproject.toml': '[project]\nname = "mine"\nversion = "1"\n[tool.setuptools]\npackage-dir = {mine = "lib/mine"}\n',
    'lib/mine/__init__.py': 'print("first code")',
    'sortie.yaml': JSON.stringify({
      setup: { run: install, inputs: ['pyproject.toml'] },
      run: '"$SORTIE_ENV/bin/python" -c "import mine"',
    }),
  });
  expect(await user.type('sortie run')).toContain('first code');
  user.write({ 'lib/mine/__init__.py': 'print("second code")' });
  expect(await user.type('sortie run')).toContain('second code');
});

import { appendFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.js';
import { debianProgram } from '../support/programs.js';
import { onTerminal } from '../support/terminal.js';
import { newUser, until } from '../support/user.js';

let lab: TestCluster;
beforeAll(async () => {
  lab = await startCluster();
  mkdirSync(join(lab.directory, 'home/purged'));
  appendFileSync(join(lab.home, '.profile'), 'export SCRATCH=$HOME/purged\n');
});

const checkNamed = (checks, name) => checks.find((check) => check.name === name);

test('cluster add tests the site and offers its scratch space; ls, logout, login and rm follow', async () => {
  const user = await newUser();
  // With Slurm on the PATH, a preset's site would be taken for this machine.
  const bin = join(user.home, 'bin');
  mkdirSync(bin);
  for (const name of ['ssh', 'stty']) symlinkSync(await debianProgram('openssh-client', name), join(bin, name));
  user.env.PATH = bin;
  user.write({ 'site.yaml': JSON.stringify(lab.config) });
  const adding = await onTerminal(user, ['cluster', 'add', 'uni', '--preset', './site.yaml']);
  await until(() => adding.stdout.includes('Keep runs in $SCRATCH/sortie? [y/N]'), 'the question');
  expect(adding.stdout).toContain('Sites purge');
  adding.stdin.write('y\n');
  expect((await adding.ended).code).toBe(0);
  expect(readFileSync(user.env.SORTIE_CONFIG, 'utf8')).toContain('$SCRATCH/sortie');

  const checks = await user.json(['cluster', 'check']);
  expect(checks.map(({ name, ok }) => [name, ok])).toEqual(
    ['ssh', 'slurm', 'accounting', 'root', 'scratch'].map((name) => [name, true]),
  );
  expect(checkNamed(checks, 'slurm').detail).toMatch(/Slurm \d\d\.\d\d/);
  expect(checkNamed(checks, 'accounting').detail).toBe('This site has none.');
  expect(checkNamed(checks, 'root').detail).toContain(`${lab.home}/purged/sortie is writable`);

  const connected = async () => (await user.json(['cluster', 'ls']))[0].connected;
  expect(await connected()).toBe(true);
  await user.sortie(['cluster', 'logout']);
  expect(await connected()).toBe(false);
  expect((await user.sortie(['cluster', 'login', 'uni'])).code).toBe(0);
  expect(await connected()).toBe(true);

  expect((await user.json(['cluster', 'add', 'uni', '--ssh', 'other.invalid', '--no-check'])).error.code).toBe(
    'conflict',
  );
  expect((await user.sortie(['cluster', 'rm', 'uni'])).code).toBe(0);
  expect(await user.json(['cluster', 'ls'])).toEqual([]);
});

test.each([
  ['/usr/sortie', /not writable/],
  ['$NO_SUCH_PLACE/runs', /\$NO_SUCH_PLACE, which is not set/],
])('cluster check says how to fix the root %s', async (root, detail) => {
  const user = await newUser(lab, { cluster: { root } });
  const { code, stdout } = await user.sortie(['cluster', 'check', '--json']);
  expect(code).toBe(125);
  expect(checkNamed(JSON.parse(stdout), 'root')).toMatchObject({
    ok: false,
    detail: expect.stringMatching(detail),
    hint: expect.stringContaining('`root`'),
  });
});

test("cluster check passes on ssh's own words", async () => {
  const user = await newUser();
  const ssh = { host: 'lab.invalid', configFile: join(user.home, 'lost') };
  writeFileSync(user.env.SORTIE_CONFIG, JSON.stringify({ clusters: { lab: { ssh } } }));
  const { code, stdout } = await user.sortie(['cluster', 'check']);
  expect(code).toBe(125);
  expect(stdout).toMatch(/FAIL +ssh .*Can't open user config file/);
});

// Files that cannot be read or written, that a cache shows late, or that were changed on both sides.
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { cleanUpLater } from '../support/cleanup.js';
import { startCluster, type TestCluster, until } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { cli } from '../support/repository.js';
import { newUser, type User } from '../support/user.js';
import { startLoginNode } from './login-node.js';

vi.setConfig({ maxConcurrency: 6, testTimeout: 240_000 });

let lab: TestCluster;
beforeAll(async () => {
  lab = await startCluster({ packages: ['bindfs'] });
});

const read = (...path: string[]) => readFileSync(join(...path), 'utf8');
const list = (...path: string[]) => readdirSync(join(...path)).sort();
const run = (user: Pick<User, 'json'>, script: string, ...flags: string[]) =>
  user.json(['run', '--memory', '50M', ...flags, '--', 'bash', '-c', script]);

/** A user whose closed folders and overlong paths are removed after the test, which Node cannot do. */
async function untidyUser() {
  const user = await newUser(lab);
  const script = 'chmod -R u+rwx "$@"; find "$@" -name deep -prune -exec rm -rf {} +';
  cleanUpLater('test', async () => void (await runProcess('bash', ['-c', script, '-', user.root, user.project])));
  return user;
}

/** Permissions do not hold root back, so root runs the CLI without its capabilities. */
function sortieAsPlainUser({ project, env }: User, args: string[]) {
  const dropping = process.getuid() === 0 ? ['--bounding-set=-all', '--inh-caps=-all'] : [];
  return runProcess('setpriv', [...dropping, process.execPath, cli, ...args], { cwd: project, env });
}

const SPOIL = `echo a >a; mkdir closed open; echo >closed/x; echo b >open/b; echo secret >"open/it's"; echo z >z
  head -c 5000000 /dev/zero >big; chmod 000 closed "open/it's" big
  mkdir deep; cd deep; for n in {1..20}; do mkdir $(printf %0250d 0); cd *; done; echo far >far; touch empty`;

function expectNamed(message: string) {
  for (const name of ['closed', "open/it's", 'big'])
    expect(message).toContain(`  ${name}: permission denied on the cluster\n`);
  for (const name of ['far', 'empty']) expect(message).toMatch(new RegExp(`  deep/0.*/${name}: (file )?name too long`));
}

function expectOthers(folder: string) {
  expect(['a', 'open/b', 'z'].map((name) => read(folder, name))).toEqual(['a\n', 'b\n', 'z\n']);
  expect(list(folder, 'open')).toEqual(['b']);
  expect(list(folder).filter((name) => name === 'big' || name.startsWith('.sortie'))).toEqual([]);
}

describe.concurrent('what cannot be copied is named, and all else arrives', () => {
  test('in a pull', async () => {
    const user = await untidyUser();
    const { id, directory } = await run(user, SPOIL);
    const pulled = await user.sortie(['pull', id]);
    expect(pulled.code).toBe(125);
    expectNamed(pulled.stderr);
    expectOthers(join(user.project, id));
    expectNamed((await user.json(['pull', id])).error.message);
    const handle = await (await user.connect()).get(id);
    await expect(handle.pull({ to: join(user.project, 'library') })).rejects.toMatchObject({ code: 'cluster_error' });
    expectOthers(join(user.project, 'library'));

    const listed = await user.sortie(['pull', id, '--list']);
    expect(listed).toMatchObject({ code: 125, stdout: expect.stringContaining('open/b') });
    expect(listed.stderr).toContain('closed: permission denied');
    expect((await user.sortie(['pull', id, 'a', 'open/b', 'z*'])).code).toBe(0);
    for (const path of ['closed/x', '*/x', '**/b']) {
      expect((await user.sortie(['pull', id, path])).stderr).toContain('closed: permission denied');
    }
    chmodSync(directory, 0);
    expect(await user.sortie(['pull', id])).toMatchObject({
      code: 125,
      stderr: expect.stringContaining('./: permission'),
    });
  });

  test('in a pull of a sweep', async () => {
    const user = await untidyUser();
    const { id } = await run(user, 'echo $n >n; mkdir out; touch out/x; chmod $n out', '--sweep', 'n=700,000');
    expect((await user.sortie(['pull', id])).stderr).toContain('  task-1/out: permission denied');
    expect([list(user.project, id, 'task-0'), list(user.project, id, 'task-1')]).toEqual([
      ['.sortie-params.json', 'n', 'out'],
      ['.sortie-params.json', 'n'],
    ]);
    expect((await user.sortie(['pull', id, 'task-0'])).code).toBe(0);
  });

  test('in a pull of a remote workdir, and in cp from it', async () => {
    const user = await untidyUser();
    const there = join(user.root, 'there');
    mkdirSync(there, { recursive: true });
    user.write({ 'sortie.yaml': `workdir: {remote: ${there}}\n` });
    const { id } = await run(user, SPOIL);
    for (const command of [
      ['pull', id, '--to', 'pulled'],
      ['cp', `:${there}`, 'copied'],
    ]) {
      const { code, stderr } = await user.sortie(command);
      expect(code).toBe(125);
      expectNamed(stderr);
      expectOthers(join(user.project, command.at(-1)));
    }
    for (const [name, target] of [
      ['big', '-'],
      ['big', 'one'],
      ['closed/x', 'one'],
    ]) {
      const { code, stderr } = await user.sortie(['cp', `:${there}/${name}`, target]);
      expect([code, stderr]).toEqual([125, expect.stringContaining('permission denied on the cluster')]);
    }
  });

  test('where this machine refuses a name', async () => {
    const user = await untidyUser();
    const { id } = await run(user, 'mkdir locked; echo a >a; echo >locked/x; ln -s x locked/link; echo z >z');
    mkdirSync(join(user.project, 'to/locked'), { recursive: true });
    chmodSync(join(user.project, 'to/locked'), 0o500);
    const { code, stderr } = await sortieAsPlainUser(user, ['pull', id, '--to', 'to']);
    expect([code, list(user.project, 'to')]).toEqual([2, ['a', 'locked', 'z']]);
    for (const name of ['x', 'link']) expect(stderr).toContain(`  locked/${name}: permission denied on this machine`);
  });

  test('in cp to the cluster', async () => {
    const user = await untidyUser();
    const there = join(user.root, 'set');
    const big = Buffer.alloc(5_000_000);
    user.write({ 'set/a': 'a', 'set/closed/x': '', 'set/secret': 's', 'set/z': big, 'set/big': big });
    user.write({ 'set/locked/small': 's', 'set/locked/big': big, 'set/locked/new/y': 'y' });
    for (const name of ['closed', 'secret', 'big']) chmodSync(join(user.project, 'set', name), 0);
    mkdirSync(join(there, 'locked'), { recursive: true });
    chmodSync(join(there, 'locked'), 0o500);
    const { code, stderr } = await sortieAsPlainUser(user, ['cp', 'set', `:${there}`]);
    expect([code, list(there)], stderr).toEqual([125, ['a', 'closed', 'locked', 'z']]);
    for (const name of ['closed', 'secret', 'big'])
      expect(stderr).toContain(`set/${name}: permission denied on this machine`);
    for (const name of ['small', 'big', 'new'])
      expect(stderr).toContain(`set/locked/${name}: permission denied on the cluster`);
  });
});

describe.concurrent('behind an attribute cache', () => {
  const CACHING = `mkdir /tmp/real; mount --bind "$ROOT" /tmp/real
    bindfs --no-allow-other -o attr_timeout=600,entry_timeout=600,negative_timeout=600 /tmp/real "$ROOT"`;

  test('pull gives the final files, and logs the latest lines', async () => {
    const login = await startLoginNode(lab, { mounts: CACHING });
    const script = `printf half >grown; printf one >rewritten; echo 1; ${login.until('more')}
      printf ' and whole' >>grown; printf two >rewritten; echo 2; ${login.until('end')}`;
    const { id } = await run(login, script, '-d');
    // The mount keeps what it sees first, so the test looks behind it until there is something to see.
    const log = join(login.store, 'runs', id, 'attempt.1/log');
    const logIs = (text: string) => until(() => existsSync(log) && read(log) === text);
    const pull = async () => {
      await login.sortie(['pull', id]);
      return ['grown', 'rewritten'].map((name) => read(login.project, id, name));
    };
    await logIs('1\n');
    expect((await login.sortie(['logs', id])).stdout).toBe('1\n');
    expect(await pull()).toEqual(['half', 'one']);
    login.open('more');
    await logIs('1\n2\n');
    expect((await login.sortie(['logs', id])).stdout).toBe('1\n2\n');
    login.open('end');
    await login.sortie(['wait', id]);
    expect(await pull()).toEqual(['half and whole', 'two']);
  });

  test('cp sees what another host has written, in both directions', async () => {
    const login = await startLoginNode(lab, { mounts: CACHING });
    const there = join(login.root, 'set');
    const copy = (source: string, target: string) => login.sortie(['cp', source, target]);
    login.write({ [`${there}/file`]: 'half' });
    await copy(`:${there}`, 'set');
    writeFileSync(join(there, 'file'), 'half and whole');
    await copy(`:${there}`, 'set');
    expect(read(login.project, 'set/file')).toBe('half and whole');
    writeFileSync(join(there, 'file'), 'half and whole, and more');
    expect((await copy(`:${there}/file`, '-')).stdout).toBe('half and whole, and more');
    await copy(`:${there}`, 'set');
    writeFileSync(join(there, 'file'), 'spoiled');
    await copy('set', `:${there}`);
    expect(read(there, 'file')).toBe('half and whole, and more');
  });
});

describe.concurrent('a file that changes on both sides', () => {
  test("keeps the node's edit in exec, and the job's in retry --sync", async () => {
    const user = await newUser(lab);
    user.write({ config: 'first' });
    await user.sortie(['up', 'dev', '--memory', '100M']);
    await user.sortie(['exec', 'dev', '--', 'bash', '-c', 'printf tuned >config']);
    const { id } = await run(user, 'cat config*; printf job >config; exit 1');
    user.write({ config: 'local' });
    const note = expect.stringContaining('is now config.cluster-edit.');
    const exec = await user.sortie(['exec', 'dev', '--', 'cat', 'config', 'config.cluster-edit']);
    expect(exec).toMatchObject({ code: 0, stdout: 'localtuned', stderr: note });
    expect(await user.json(['pull', 'dev', '--list'])).toEqual([{ path: 'config.cluster-edit', size: 5 }]);
    expect((await user.sortie(['retry', id, '--sync'])).stdout).toMatch(/is now config\.cluster-edit\.\nlocaljob$/);
  });

  test("is not pull's to replace because it once equalled the run's", async () => {
    const user = await newUser(lab);
    const { id, directory } = await run(user, 'printf same >notes');
    user.write({ notes: 'same' });
    expect(await user.json(['pull', id, '--to', '.'])).toMatchObject({ unchanged: 1 });
    writeFileSync(join(directory, 'notes'), 'other');
    expect((await user.sortie(['pull', id, '--to', '.'])).code).toBe(2);
    expect(read(user.project, 'notes')).toBe('same');
  });

  test('is pulled again if a live job rewrote it under the same size and time', async () => {
    const user = await newUser(lab);
    const write = (text: string) => `printf ${text} >model; touch -r gate model`;
    const { id } = await run(
      user,
      `touch gate; ${write('one')}; touch ready; until [ -e go ]; do sleep 0.2; done; ${write('two')}`,
      '-d',
    );
    const work = join(user.root, 'lab/runs', id, 'work');
    await until(() => existsSync(join(work, 'ready')));
    await user.sortie(['pull', id, 'model']);
    writeFileSync(join(work, 'go'), '');
    await user.sortie(['wait', id]);
    await user.sortie(['pull', id, 'model']);
    expect(read(user.project, id, 'model')).toBe('two');
  });
});

test.concurrent('a purge by age takes nothing from a job whose files and upload are old', async () => {
  const user = await newUser(lab);
  user.write({ Makefile: 'out: gen\n\tcp gen out\ngen: source\n\tfalse\n', source: 'one', gen: 'one' });
  for (const [day, name] of ['Makefile', 'source', 'gen'].entries()) {
    utimesSync(join(user.project, name), new Date(2024, 0, day + 1), new Date(2024, 0, day + 1));
  }
  await run(user, 'true');
  await runProcess('bash', ['-c', 'touch -d 2024-01-01 lab/packs/*'], { cwd: user.root });
  const { id, state } = await run(user, 'test -z "$(find .. -mtime +30 -o -atime +30)" && make');
  expect(state).toBe('completed');
  expect(await user.json(['pull', id, '--list'])).toEqual([{ path: 'out', size: 3 }]);
});

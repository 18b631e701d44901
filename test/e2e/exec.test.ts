import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { AWAIT_SIGNAL } from '../support/signals.js';
import { newUser, until } from '../support/user.js';

const exec = (script, flags = [], more = {}) =>
  user.sortie(['exec', 'dev', ...flags, '--', 'bash', '-c', script], more);
const isRunning = async (pid) => (await lab.sh(`kill -0 ${pid}`, { node: dev.nodes[0] })).code === 0;

const lab = await sharedCluster();
const user = await newUser(lab);
user.write({
  'sortie.yaml': 'env: {GREETING: hello}\nsetup: echo built > product\nactivate: export ACTIVE=yes\n',
  'a.txt': 'one',
  'sub/b.txt': 'b',
});
const dev = await user.json(['up', 'dev', '-N', '2', '--gpus', '1', '-c', '2']);

test('edits and deletions arrive, and what commands made stays', async () => {
  expect(await exec('cat a.txt product; echo mine > made')).toMatchObject({
    code: 0,
    stdout: 'onebuilt\n',
    stderr: '',
  });
  user.write({ 'a.txt': 'two', 'sub/new file': 'n' });
  rmSync(join(user.project, 'sub/b.txt'));
  expect(await exec('cat a.txt made product; ls sub')).toMatchObject({
    stdout: 'twomine\nbuilt\nnew file\n',
    stderr: '',
  });
  expect((await exec('ls', [], { cwd: 'sub' })).stdout).toBe('new file\n');
  user.write({ 'a.txt': 'three' });
  expect((await exec('cat a.txt', ['--no-sync'])).stdout).toBe('two');
  const all = await user.json(['exec', 'dev', '--all', '--', 'cat', 'a.txt']);
  expect(all).toEqual(dev.nodes.map((host) => ({ host, exitCode: 0, stdout: 'three', stderr: '' })));
  await until(() => !readdirSync(dirname(dev.directory)).some((name) => name.startsWith('order.')));
});

test.concurrent('streams, binary data, words and the exit code pass through', async () => {
  const input = randomBytes(3_000_000);
  const { code, stdoutBytes, stderr } = await exec('cat; [ -t 1 ] || printf oops >&2; exit 7', [], { input });
  const hash = (bytes) => createHash('sha256').update(bytes).digest('hex');
  expect([code, stderr, hash(stdoutBytes)]).toEqual([7, 'oops', hash(input)]);
  const words = ['', 'a b', '$HOME', "it's", 'x\ny', '\\n', '*'];
  expect((await user.sortie(['exec', 'dev', '--', 'printf', '<%s>', ...words])).stdout).toBe(`<${words.join('><')}>`);
  expect((await user.sortie(['exec', 'dev', '--', 'no-such-program'])).code).toBe(127);
});

test.concurrent("it sees the job's GPUs and environment on the chosen nodes", async () => {
  const script = 'echo $HOSTNAME $SORTIE_NODE_RANK $GREETING $ACTIVE $SORTIE_NODES $SLURM_JOB_ID $CUDA_VISIBLE_DEVICES';
  const line = (at) => `${dev.nodes[at]} ${at} hello yes ${dev.nodes.join()} ${dev.slurmIds[0]} \\d`;
  expect((await exec(script, ['--node', '1'])).stdout).toMatch(new RegExp(`^${line(1)}\n$`));
  const { stdout } = await exec(script, ['--all']);
  for (const at of [0, 1]) expect(stdout).toMatch(new RegExp(`^\\[${dev.nodes[at]}\\] ${line(at)}$`, 'm'));
  expect(await exec('true', ['--node', '2'])).toMatchObject({ code: 2, stderr: expect.stringContaining('no node 2') });
});

test.concurrent('another project is refused', async () => {
  user.write({ '../other/a.txt': 'foreign' });
  const refused = await exec('touch ran', [], { cwd: '../other' });
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('--no-sync') });
  expect(existsSync(join(dev.directory, 'ran'))).toBe(false);
  expect(readFileSync(join(dev.directory, 'a.txt'), 'utf8')).not.toBe('foreign');
});

test.concurrent.each([['dev'], ['--login']])('Ctrl-C interrupts the command of exec %s', async (where) => {
  const script = `trap "echo cleaned; exit 9" INT; echo started; ${AWAIT_SIGNAL}`;
  const running = user.start(['exec', where, '--', 'bash', '-c', script]);
  await until(() => running.stdout.includes('started'));
  running.kill('SIGINT');
  expect(await running.ended).toMatchObject({ code: 9, stdout: 'started\ncleaned\n', stderr: '' });
});

test.concurrent('a command whose client vanishes is stopped', async () => {
  const running = user.start(['exec', 'dev', '--', 'bash', '-c', 'echo $$; exec sleep 300']);
  const pid = await until(() => running.stdout.trim());
  expect(await isRunning(pid)).toBe(true);
  running.kill('SIGKILL');
  await until(async () => !(await isRunning(pid)));
});

test.concurrent('--login runs in the home folder', async () => {
  const script = 'pwd; hostname; cat; echo oops >&2; exit 3';
  const result = await user.sortie(['exec', '--login', '--', 'bash', '-c', script], { input: 'fed' });
  expect(result).toMatchObject({ code: 3, stdout: `${lab.home}\nlogin\nfed`, stderr: 'oops\n' });
});

test.concurrent('a sync keeps what a setup on the login node made, and repairs lost uploads', async () => {
  const other = await newUser(lab);
  other.write({ 'sortie.yaml': 'setup: {run: echo built > product, on: login}\n', old: '', kept: 'k' });
  const { directory } = await other.json(['up', 'dev']);
  rmSync(join(other.project, 'old'));
  rmSync(join(directory, '../../../packs'), { recursive: true });
  const listed = await other.sortie(['exec', 'dev', '--', 'ls']);
  expect(listed).toMatchObject({ stdout: 'kept\nproduct\nsortie.yaml\n', stderr: '' });
  other.write({ kept: 'from the login node' });
  expect((await other.onLogin(['exec', 'dev', '--', 'cat', 'kept'])).stdout).toBe('from the login node');
});

test.concurrent('a job that is cancelled under a command says so', async () => {
  const other = await newUser(lab);
  const { slurmIds } = await other.json(['up', 'dev']);
  const running = other.start(['exec', 'dev', '--', 'bash', '-c', 'echo started; sleep 300']);
  // While this one cleans up, the job cannot record its end.
  const slowly = `trap 'sleep 1; exit' TERM; echo started; ${AWAIT_SIGNAL}`;
  const slow = other.start(['exec', 'dev', '--', 'bash', '-c', slowly]);
  await until(() => running.stdout && slow.stdout);
  await lab.sh(`scancel ${slurmIds[0]}`);
  expect(await running.ended).toMatchObject({ code: 143, stderr: expect.stringContaining('has ended') });
  expect((await other.json(['exec', 'dev', '--', 'true'])).error.code).toBe('ended');
});

test('a lost link stops the command, which is not run again', async () => {
  const running = user.start(['exec', 'dev', '--', 'bash', '-c', 'echo $$ | tee -a starts; exec sleep 300']);
  const pid = await until(() => running.stdout.trim());
  lab.link.cut();
  expect(await running.ended).toMatchObject({ code: 125, stderr: expect.stringContaining('Lost the connection') });
  await until(async () => !(await isRunning(pid)));
  expect((await exec('cat starts')).stdout).toBe(`${pid}\n`);
});

import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { debianProgram } from '../support/programs.js';
import { onTerminal } from '../support/terminal.js';
import { newUser, until } from '../support/user.js';

const rsync = await debianProgram('rsync', 'rsync');
const lab = await sharedCluster();

async function holder(...flags) {
  const user = await newUser(lab);
  user.write({ 'sortie.yaml': 'activate: export ACTIVE=yes\n', version: 'one' });
  return { user, dev: await user.json(['up', 'dev', ...flags]) };
}

test.concurrent('runs queue for the GPUs of an allocation', async () => {
  const { user, dev } = await holder('--gpus', '2', '-c', '4', '--memory', '1G');
  const script = `echo $CUDA_VISIBLE_DEVICES $SLURM_CPUS_PER_TASK $(cat version); until [ -e ${user.home}/go ]; do sleep 0.2; done`;
  const submit = (...flags) => user.json(['run', '-d', '--in', 'dev', ...flags, '--', 'bash', '-c', script]);
  const ids = [];
  for (let count = 0; count < 4; count++) ids.push((await submit('--gpus', '1')).id);
  user.write({ version: 'two' });
  const inState = async (state) => (await user.json(['status', ...ids])).filter((run) => run.state === state);
  await until(async () => (await inState('running')).length === 2);
  const [running, waiting] = await Promise.all([inState('running'), inState('pending')]);
  expect(waiting).toMatchObject([0, 1].map(() => ({ allocation: dev.id, slurmIds: [] })));
  const logs = running.map(({ id }) => until(async () => (await user.sortie(['logs', id])).stdout));
  const lines = await Promise.all(logs);
  expect(lines).toEqual([0, 1].map(() => expect.stringMatching(/^\d 2 one\n$/)));
  expect(lines[0]).not.toBe(lines[1]);
  expect(await user.json(['status', running[0].id])).toMatchObject([{ usage: { memoryBytes: 512 * 1024 ** 2 } }]);

  expect((await submit('--gpus', '3')).error.message).toContain('can never fit');
  await user.sortie(['cancel', running[0].id, waiting[0].id]);
  // A cancel does not wait long for a run to stop, and one that saw `go` would complete.
  await user.sortie(['wait', running[0].id, waiting[0].id]);
  user.write({ [`${user.home}/go`]: '' });
  const ended = await user.json(['wait', running[0].id, waiting[0].id, running[1].id, waiting[1].id]);
  expect(ended.map(({ state }) => state)).toEqual(['cancelled', 'cancelled', 'completed', 'completed']);

  // A newer run of the same name does not hide the allocation.
  const followed = await user.sortie(['run', '--in', 'dev', '-J', 'dev', '--', 'bash', '-c', 'cat version; exit 4']);
  expect(followed).toMatchObject({ code: 4, stdout: 'two' });
  expect(await user.json(['down', 'dev'])).toMatchObject({ id: dev.id, done: true });
});

test.concurrent('a run may name the type of GPU that its allocation was given, and no other', async () => {
  const { user } = await holder('--gpus', '1', '-c', '2', '--features', 'nvlink');
  const run = (...flags) => user.sortie(['run', '--in', 'dev', ...flags, '--', 'printenv', 'CUDA_VISIBLE_DEVICES']);
  const works = { code: 0, stdout: expect.stringMatching(/^\d\n$/) };
  expect(await run('--gpus', 'a100:1')).toMatchObject(works);
  expect(await run('--gpus', 'v100:1')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('the GPUs are a100'),
  });
  user.write({ 'sortie.yaml': 'gpus: [v100:1, A100:1]\n' });
  expect(await run()).toMatchObject(works);
});

test.concurrent('shell and exec give a terminal that follows resizing', async () => {
  const { user, dev } = await holder('-N', '2');
  const { shows, resize, stdin, ended } = await onTerminal(user, ['shell', 'dev', '--node', '1']);
  await shows(`@${dev.nodes[1]}`);
  stdin.write('echo "$ACTIVE/$TERM/$(stty size)"\r');
  await shows('yes/xterm/30 100');
  await resize(132);
  stdin.write('until [ "$(stty size)" != "30 100" ]; do sleep 0.1; done; stty size\r');
  await shows('30 132');
  stdin.write('sh -c "echo sleep$((1+1)); exec sleep 300"\r');
  await shows('sleep2');
  stdin.write('\x03');
  await shows('^C');
  stdin.write('exit 5\r');
  expect(await ended).toMatchObject({ code: 5, stdout: expect.not.stringContaining('srun') });

  user.write({ version: 'edited' });
  const exec = await onTerminal(user, ['exec', 'dev', '--', 'bash', '-c', 'test -t 1 && cat version; exit 3']);
  expect(await exec.ended).toMatchObject({ code: 3, stdout: 'edited' });
});

test.concurrent('exec on a terminal repairs lost uploads, and says why an allocation has ended', async () => {
  const { user, dev } = await holder();
  const exec = async () =>
    (await onTerminal(user, ['exec', 'dev', '--', 'bash', '-c', 'cat version | tee -a ran'])).ended;
  user.write({ version: 'two' });
  rmSync(join(dev.directory, '../../../packs'), { recursive: true });
  expect(await exec()).toMatchObject({ code: 0, stdout: expect.stringContaining('two') });
  await lab.sh(`scancel ${dev.slurmIds[0]}`);
  await user.sortie(['wait', dev.id]);
  expect(await exec()).toMatchObject({ code: 125, stdout: expect.stringContaining('cancelled') });
  expect(readFileSync(join(dev.directory, 'ran'), 'utf8')).toBe('two');
});

test.concurrent('shell enters a job from elsewhere, and a run', async () => {
  const user = await newUser(lab);
  const job = (await lab.sh('sbatch --parsable -o /dev/null --array=3 -t 3 --wrap "sleep 170"')).stdout.trim();
  const run = await user.json(['run', '-d', '--', 'sleep', '170']);
  await until(async () => (await user.json(['status', `${job}_3`]))[0]?.state === 'running');
  const { shows, stdin, ended } = await onTerminal(user, ['shell', `${job}_3`]);
  await shows(`${lab.userName}@`);
  stdin.write('echo "job=$SLURM_JOB_ID"; exit\r');
  expect(await ended).toMatchObject({ code: 0, stdout: expect.stringContaining(`job=${job}`) });
  await lab.sh(`scancel ${job}`);
  const piped = await user.sortie(['shell', run.id], { input: 'echo $SORTIE_RUN_ID; pwd' });
  expect(piped).toMatchObject({ code: 0, stdout: `${run.id}\n${run.directory}\n` });
});

test.concurrent('plain ssh, scp and rsync land in the job, also after it is made again', async () => {
  const { user, dev } = await holder('--features', 'avx2');
  const config = (await user.sortie(['ssh-config', 'dev'])).stdout;
  const bytes = randomBytes(1_000_000);
  user.write({ '../ssh_config': config, '../payload': bytes });
  // As an editor would start them: with none of the shell's variables.
  const how = { cwd: dirname(user.project), env: { PATH: process.env.PATH, HOME: user.home } };
  const ssh = (...args) => runProcess('ssh', ['-F', 'ssh_config', '-o', 'BatchMode=yes', ...args], how);
  const report = 'echo $HOSTNAME $SLURM_JOB_ID $ACTIVE $CUDA_VISIBLE_DEVICES';
  expect(await ssh('dev', report)).toMatchObject({ stdout: `${dev.nodes[0]} ${dev.slurmIds[0]} yes\n`, stderr: '' });

  const there = `dev:/tmp/${dev.id}`;
  expect(await runProcess('scp', ['-F', 'ssh_config', 'payload', there], how)).toMatchObject({ code: 0, stderr: '' });
  const back = await runProcess(rsync, ['-e', 'ssh -F ssh_config', `--rsync-path=${rsync}`, there, 'back'], how);
  expect(back).toMatchObject({ code: 0, stderr: '' });
  expect(readFileSync(join(how.cwd, 'back')).equals(bytes)).toBe(true);
  expect(existsSync(`/tmp/${dev.id}`)).toBe(false);

  await runProcess('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', 'other'], how);
  user.write({ '../other_config': config.replace(/IdentityFile .*/, 'IdentityFile other') });
  const stranger = await runProcess('ssh', ['-F', 'other_config', 'dev', 'true'], how);
  expect(stranger).toMatchObject({ code: 255, stderr: expect.stringContaining('Permission denied') });

  await user.sortie(['down', 'dev']);
  expect((await ssh('dev', 'true')).stderr).toContain('You released it');
  const again = await user.json(['up', 'dev', '--gpus', '1', '-c', '2']);
  expect((await ssh('dev', report)).stdout).toMatch(new RegExp(`^gpu0\\d ${again.slurmIds[0]} yes \\d\n$`));
});

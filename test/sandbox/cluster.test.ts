import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { cleanUpLater } from '../support/cleanup.js';
import { sharedCluster, startCluster, until } from '../support/cluster.js';
import { runProcess, startProcess } from '../support/process.js';
import { newUser } from '../support/user.js';

const ssh = (lab, ...words) => runProcess('ssh', ['-F', lab.sshConfigFile, lab.host, ...words]);

describe.concurrent('the test cluster', () => {
  test('runs a two-node GPU job and accounts for it', async () => {
    const lab = await sharedCluster();
    const job = await ssh(lab, `srun -J two-gpus -N2 --gres=gpu:a100:1 sh -c 'echo $(hostname) $CUDA_VISIBLE_DEVICES'`);
    expect(job.stdout.trim().split('\n').sort().join(), job.stderr).toMatch(/^gpu01 \d,gpu02 \d$/);
    const record = async () => (await lab.sh('sacct -nPX --name two-gpus -o state,alloctres')).stdout;
    await until(async () => (await record()).startsWith('COMPLETED'), 'the job in sacct');
    expect(await record()).toContain('gres/gpu=2');
  });

  test("runs the Slurm release that was asked for, and the tests' own Node", async () => {
    const lab = await sharedCluster();
    const release = new RegExp(`Version=${process.env.SORTIE_TEST_SLURM || '\\d+'}\\.`);
    expect((await lab.sh('scontrol show node gpu01')).stdout).toMatch(release);
    expect((await lab.sh('srun node --version')).stdout).toBe(`${process.version}\n`);
  });

  test('ends with a process that is killed', async () => {
    const script = startProcess(process.execPath, ['scripts/run-typescript.mjs', 'test/sandbox/abandon.ts']);
    const { directory, node } = JSON.parse(await until(() => script.stdout, 'the script to start its cluster'));
    expect(existsSync(`/proc/${node}`)).toBe(true);
    script.kill('SIGKILL');
    await until(() => !existsSync(`/proc/${node}`) && !existsSync(directory), 'the cluster to vanish');
  });

  test('gives terminals, and each host its own /tmp', async () => {
    const lab = await sharedCluster();
    expect((await ssh(lab, '-tt', 'tty')).stdout).toMatch(/^\/dev\/pts\/\d+/);
    const proxy = 'ProxyCommand=srun --unbuffered -w cpu02 /usr/sbin/sshd -i -e -f /etc/ssh/sshd_config';
    expect((await lab.sh(`ssh -tt -o '${proxy}' login 'hostname; tty'`)).stdout).toMatch(/^cpu02\s+\/dev\/pts/);
    await lab.sh('touch /tmp/only-here', { node: 'cpu01' });
    expect((await lab.sh('ls /tmp/only-here', { node: 'cpu01' })).code).toBe(0);
    expect((await lab.sh('ls /tmp/only-here', { node: 'cpu02' })).code).toBe(2);
  });

  test('shows every host a checkout under /tmp', async () => {
    const checkout = mkdtempSync('/tmp/sortie-checkout-');
    cleanUpLater('file', async () => rmSync(checkout, { recursive: true }));
    const lab = await startCluster({ visible: [checkout] });
    expect((await lab.sh(`test -d ${checkout} && srun test -d ${checkout}`)).code).toBe(0);
  });

  test("cancels a user's jobs at cleanup", async () => {
    const lab = await sharedCluster();
    const user = await newUser(lab);
    const id = (await lab.sh(`mkdir ${user.root}; sbatch --parsable -H -D ${user.root} --wrap true`)).stdout.trim();
    await user.cleanup();
    expect((await lab.sh(`squeue -h -t all -j ${id} -o %T`)).stdout).toBe('CANCELLED\n');
  });

  test('takes settings and injects faults', async () => {
    const lab = await startCluster({ shell: 'tcsh', slurmConf: ['KillWait=7'] });
    expect((await ssh(lab, 'echo $shell; scontrol show config | grep KillWait')).stdout).toMatch(/tcsh\n.*7 sec/);

    const unwrap = lab.wrap('sinfo', 'echo wrapped; "$REAL" -h -p gpu -o %l');
    expect((await ssh(lab, 'bash -lc sinfo')).stdout).toBe('wrapped\n4:00:00\n');
    unwrap();
    expect((await ssh(lab, 'sinfo')).stdout).toMatch(/^PARTITION/);
    expect(readFileSync(lab.sshdLog, 'utf8').match(/Starting session/g)).toHaveLength(3);

    const session = startProcess('ssh', ['-F', lab.sshConfigFile, lab.host, 'cat']);
    session.stdin.write('one\n');
    await until(() => session.stdout === 'one\n', 'the echo');
    lab.link.freeze();
    session.stdin.write('two\n');
    expect((await ssh(lab, '-o', 'ConnectTimeout=1', 'true')).code).toBe(255);
    expect(session.stdout).toBe('one\n');
    lab.link.thaw();
    await until(() => session.stdout === 'one\ntwo\n', 'the held echo');
    lab.link.cut();
    expect((await session.ended).code).toBe(255);

    await lab.stopController();
    expect((await lab.sh('echo >/dev/tcp/login/6817')).stderr).toContain('refused');
    await lab.startController();
    await lab.sh('sbatch -J victim -w cpu01 --no-requeue --wrap "touch started; sleep 600"');
    await until(() => existsSync(`${lab.home}/started`), 'the job to start');
    await lab.killNode('cpu01');
    await lab.startNode('cpu01');
    await until(async () => (await lab.sh('squeue -h -t all -n victim -o %T')).stdout === 'NODE_FAIL\n', 'it to fail');
    expect((await lab.sh('srun -w cpu01 hostname')).stdout).toBe('cpu01\n');

    await lab.stop();
    expect(existsSync(lab.directory)).toBe(false);
  });
});

import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { startCluster, type TestCluster, until } from '../support/cluster.js';
import { startLoginNode } from './login-node.js';

let lab: TestCluster;
beforeAll(async () => {
  lab = await startCluster({ accounting: true, slurmConf: ['AccountingStoreFlags=job_comment,job_env,job_script'] });
});

/** The secret is on grep's input, so that the search itself does not put it in an argument list. */
const holders = async (secret: string, places: string, node = 'login') =>
  (await lab.sh(`grep -rlsaF -D skip -f - ${places}`, { input: `${secret}\n`, node })).stdout
    .split('\n')
    .filter(Boolean);

async function startWithSecret(login) {
  const secret = `s3cret-${crypto.randomUUID()}`;
  const args = ['--secret', 'MY_VALUE', '--', 'bash', '-c', `echo "\${#MY_VALUE}"; ${login.until('end')}`];
  const env = { MY_VALUE: secret };
  const run = login.start(['run', ...args], { env });
  await until(() => run.stdout === `${secret.length}\n`);
  const [status] = await login.json(['status']);
  return { secret, run, status, dryRun: () => login.sortie(['run', '--dry-run', ...args], { env }) };
}

describe.concurrent('other users of the cluster', () => {
  test('cannot enter the folders, whatever the umask', async () => {
    const login = await startLoginNode(lab, { home: { '.bashrc': 'umask 000\n' } });
    const { id } = await login.json(['run', '--', 'true']);
    await login.inside(`stat -c %a /tmp/sortie-* >${login.folder}/modes`);
    const modes = [login.store, join(login.store, 'runs', id)].map((folder) =>
      (statSync(folder).mode & 0o777).toString(8),
    );
    expect([...modes, ...login.lines('modes')]).toEqual(['700', '700', '700']);
  });

  test('find a secret in no argument list, script, record or dry run, and it is gone at the end', async () => {
    const login = await startLoginNode(lab);
    const { secret, run, status, dryRun } = await startWithSecret(login);
    const [job] = status.slurmIds;
    const file = join(login.store, 'runs', status.id, 'secrets');
    expect(await holders(secret, `${lab.directory} ${login.project}/.. /tmp /run/local /proc/*/cmdline`)).toEqual([
      file,
    ]);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(await holders(secret, '/tmp /dev/shm /run/local /proc/*/cmdline', status.nodes[0])).toEqual([]);
    const records = `scontrol -d show job ${job}; scontrol write batch_script ${job} -; sacct -Pj ${job} -o all; sacct -j ${job} --env-vars`;
    const shown = [await lab.sh(records), await dryRun()].map(({ stdout, stderr }) => stdout + stderr);
    expect(shown).toEqual([expect.stringContaining(status.id), expect.stringContaining('MY_VALUE')]);
    expect(shown.join() + JSON.stringify(status)).not.toContain(secret);

    run.kill('SIGKILL');
    login.open('end');
    await until(async () => !(await lab.sh(`squeue -hj ${job}`)).stdout);
    expect(await holders(secret, lab.directory)).toEqual([]);
  });

  test('find no secret after the next command, when the job was killed from outside', async () => {
    const login = await startLoginNode(lab);
    const { secret, run, status } = await startWithSecret(login);
    run.kill('SIGKILL');
    const processes = `scontrol listpids ${status.slurmIds[0]} | awk 'NR > 1 {print $1}'`;
    await lab.sh(
      `for pid in $(${processes}); do grep -q slurmstepd /proc/$pid/comm || echo $pid; done | xargs kill -KILL`,
      { node: status.nodes[0] },
    );
    await until(async () => !(await lab.sh(`squeue -hj ${status.slurmIds[0]}`)).stdout);
    expect(await holders(secret, login.root)).toHaveLength(1);
    // Until then, the shared listing from before the kill stands.
    await until(() => Date.now() / 1000 - Number.parseInt(login.calls('squeue').at(-1), 10) > 12);
    expect((await login.sortie(['partitions'])).code).toBe(0);
    await until(() => !existsSync(join(login.store, 'runs', status.id, 'secrets')), 'the secrets to go', 20_000);
    expect(await holders(secret, lab.directory)).toEqual([]);
  });
});

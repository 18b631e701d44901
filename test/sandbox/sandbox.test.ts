import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bundle } from '../../scripts/bundle.mjs';
import { hostPid } from '../../src/sandbox/instance.js';
import { cleanUpLater } from '../support/cleanup.js';
import { showLogsOnFailure } from '../support/cluster-logs.js';
import { runProcess, startProcess } from '../support/process.js';
import { sharedPackages } from '../support/repository.js';
import { until } from '../support/until.js';

const base = mkdtempSync('/tmp/sortie-sandbox-');
const driver = join(base, 'driver.mjs');
const root = process.getuid() === 0;

beforeAll(async () => {
  chmodSync(base, 0o755);
  await bundle(join(import.meta.dirname, 'driver.ts'), driver);
});
afterAll(() => rmSync(base, { recursive: true, force: true }));

/** A home of its own. A `plain` one has an empty cache, and belongs to nobody when the tests run as root. */
function machine(name, { plain = false } = {}) {
  const home = join(base, name);
  mkdirSync(join(home, 'tools'), { recursive: true });
  writeFileSync(join(home, 'tools', 'greet'), '#!/bin/sh\necho "hello from $(hostname)"\n', { mode: 0o755 });
  const proxies = Object.entries(process.env).filter(([variable]) => /_proxy$/i.test(variable));
  const env = { ...Object.fromEntries(proxies), HOME: home, PATH: `${home}/tools:${process.env.PATH}` };
  let node = process.execPath;
  let prefix = [];
  if (!plain) env.XDG_CACHE_HOME = dirname(dirname(sharedPackages));
  if (plain && root) {
    // Node may be installed where only root can reach it.
    node = join(home, 'node');
    copyFileSync(process.execPath, node);
    execFileSync('chown', ['-R', '65534:65534', home]);
    prefix = ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'];
  }
  const call = async (action, options = {}, within = prefix) => {
    const { stdout } = await runProcess('env', [...within, node, driver, action, JSON.stringify(options)], {
      env,
      cwd: home,
    });
    return JSON.parse(stdout);
  };
  const directory = join(home, '.local/share/sortie/sandbox');
  showLogsOnFailure(join(directory, 'log'));
  const ssh = (command) => ['ssh', '-F', join(directory, 'ssh_config'), 'sandbox', command];
  cleanUpLater('test', () => call('stopSandbox'));
  return {
    home,
    directory,
    call,
    running: async () => (await call('sandboxStatus')).value.running,
    session: (command) => startProcess('env', ssh(command)),
    async sh(command) {
      // ssh refuses to run for a user whose shell is nologin, so it runs as the tests' user.
      const { code, stdout, stderr } = await runProcess('env', ssh(command));
      expect(code, stderr).toBe(0);
      return stdout.trim();
    },
  };
}

describe.concurrent('the sandbox', () => {
  test('unpacks and runs for a plain user, whose programs jobs see', async () => {
    const { call, sh } = machine('plain', { plain: true });
    expect((await call('sandboxConfig')).value).toBeUndefined();
    expect((await call('sandboxStatus')).value).toMatchObject({ running: false, installed: false });
    const started = await call('startSandbox');
    expect(started.error).toBeUndefined();
    expect(started.notes[0]).toMatch(/^Unpacking slurmctld/);
    expect((await call('sandboxConfig')).value).toEqual(started.value);
    expect((await call('sandboxStatus')).value).toMatchObject({ running: true, installed: true });
    expect(await sh('bash -lc "srun -N2 -w cpu01,gpu02 greet" | sort')).toBe('hello from cpu01\nhello from gpu02');
    expect(await sh('srun --gres=gpu:v100:2 printenv CUDA_VISIBLE_DEVICES')).toBe('2,3');
  }, 300_000);

  test('starts once in a race, opens no port, and keeps its files and queue over a restart', async () => {
    const { call, sh, directory, running } = machine(`a long name, with 100% o'dd $text ${'x'.repeat(100)}`);
    const starts = await Promise.all([1, 2, 3].map(() => call('startSandbox')));
    expect(starts.map((start) => start.error ?? start.value.ssh.host)).toEqual(['sandbox', 'sandbox', 'sandbox']);
    expect(readFileSync(join(directory, 'log/slurmctld.log'), 'utf8').match(/slurmctld version/g)).toHaveLength(1);
    expect((await call('startSandbox')).notes).toEqual([]);

    const network = (pid) => execFileSync('readlink', [`/proc/${pid}/ns/net`], { encoding: 'utf8' });
    const hosts = ['switch', 'login', 'cpu01', 'cpu02', 'gpu01', 'gpu02'].map((host) => hostPid(directory, host));
    expect(new Set([process.pid, ...hosts].map(network)).size).toBe(7);
    expect(await sh("ip -o address | grep -w inet | tr -s ' ' | cut -d' ' -f4; ip route show default")).toBe(
      '127.0.0.1/8\n10.77.0.1/24',
    );

    const held = await sh('srun touch before && sbatch --parsable -H -o /dev/null --wrap "touch after"');
    const busy = await sh('sbatch --parsable -N2 --no-requeue -o /dev/null --wrap "sleep 600"');
    const becomes = (state) => until(async () => (await sh(`squeue -h -t all -j ${busy} -o %T`)) === state, state);
    await becomes('RUNNING');
    await call('stopSandbox');
    expect(await running()).toBe(false);
    await call('startSandbox');
    await becomes('NODE_FAIL');
    expect(await sh('srun -N4 hostname | wc -l')).toBe('4');
    await sh(`scontrol release ${held}`);
    await until(async () => (await sh('ls')) === 'after\nbefore\ntools', 'the held job to run');
  });

  test('stops when idle, but not under a session or a job', async () => {
    const { call, sh, session, running } = machine('idle');
    await call('startSandbox', { idleSeconds: 5 });
    expect((await session('sleep 9').ended).code).toBe(0);
    await sh('sbatch -o done --wrap "sleep 9; echo finished"');
    await until(async () => !(await running()), 'the sandbox to stop');
    expect(readFileSync(join(base, 'idle/done'), 'utf8')).toBe('finished\n');
  });

  test('says what to do where user namespaces are forbidden', async () => {
    const forbid = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"';
    const { error } = await machine('forbidden').call('startSandbox', {}, ['unshare', '-r', 'sh', '-c', forbid, 'sh']);
    expect(error.code).toBe('sandbox_unavailable');
    expect(error.message).toContain('forbids user namespaces');
    expect(error.hint).toContain('sortie cluster add');
  });
});

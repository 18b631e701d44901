// `cluster check --job`. The internet probe only ever asks the server that this file starts on the login node.
import { spawn } from 'node:child_process';
import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test, vi } from 'vitest';
import type { Check } from '../../src/inventory/types.js';
import type { ClusterConfig } from '../../src/spec/types.js';
import { startCluster, until } from '../support/cluster.js';
import { newUser, type User } from '../support/user.js';

const lab = await startCluster({ slurmConf: ['PartitionName=brief Nodes=ALL MaxTime=2', 'EnforcePartLimits=ALL'] });

const SERVER = `require('node:http').createServer((request, response) => {
  response.writeHead(request.url.endsWith('/open') ? 200 : 403).end();
}).listen(8099, () => console.log('listening'))`;
const server = spawn(...lab.commandOn('login', ['node', '-e', SERVER]));
await new Promise((resolve) => server.stdout.once('data', resolve));
afterAll(() => void server.kill());

const env = { SORTIE_CHECK_URL: 'http://login:8099/open' };
vi.stubEnv('SORTIE_CHECK_URL', env.SORTIE_CHECK_URL);
const CHECK = ['cluster', 'check', '--job'];
const byName = (checks: Check[]) => Object.fromEntries(checks.map((check) => [check.name, check]));
const saying = (text: string | RegExp) => expect.stringMatching(text);

async function expectNothingLeft({ root }: User) {
  const printed = async (script: string) => (await lab.sh(`read -r root; ${script}`, { input: `${root}\n` })).stdout;
  expect(await printed('ls "$root"/lab/runs')).toBe('');
  // Slurm lists a job for a moment after it has recorded its end.
  await until(async () => (await printed('squeue -h -o %Z | grep -F "$root"')) === '', 'the test job to go');
}

async function check(cluster: ClusterConfig, { flags = [] as string[], url = env.SORTIE_CHECK_URL } = {}) {
  const user = await newUser(lab, { cluster });
  // The project has no say in the test job.
  user.write({ 'sortie.yaml': 'partition: nowhere\nrun: exit 1\n' });
  const { code, stdout, stderr } = await user.sortie([...CHECK, '--json', ...flags], {
    env: { SORTIE_CHECK_URL: url },
  });
  await expectNothingLeft({ ...user, root: user.config.root });
  expect(stdout, stderr).toMatch(/^\[/);
  return { code, checks: byName(JSON.parse(stdout)) };
}

function prologWith(programs: Record<string, string>) {
  const folder = join(lab.home, `bin-${Math.random()}`);
  mkdirSync(folder);
  for (const [name, body] of Object.entries(programs)) {
    writeFileSync(join(folder, name), `#!/bin/sh\n${body}\n`);
    chmodSync(join(folder, name), 0o755);
  }
  return `PATH=${folder}:$PATH`;
}

describe.concurrent('the test job', () => {
  test("reports on a node that the cluster's defaults choose", async () => {
    const prolog = prologWith({ podman: '', 'nvidia-smi': 'echo "GPU 0: Tesla V100 (UUID: GPU-1)"' });
    const defaults = { gpus: 'v100:2', setup: 'exit 1', secrets: ['UNSET_SECRET'] };
    const { code, checks } = await check({ defaults, prolog });
    const bash = (await lab.sh('echo "${BASH_VERSION%%(*}"')).stdout.trim();
    expect(checks).toMatchObject({
      job: { ok: true, detail: saying('ran on gpu02') },
      'shared root': { ok: true, detail: saying('^gpu02 ') },
      bash: { detail: `Jobs get bash ${bash}.` },
      cgroups: { detail: saying('no cgroup of its own') },
      gpus: { detail: 'The job sees 2 GPUs: Tesla V100.' },
      containers: { detail: saying('The node has .*podman') },
      internet: { detail: 'The node reaches login:8099.', hint: null },
    });
    expect(code).toBe(0);
  });

  test('is a call of the library, and suits a partition with a short time limit', async () => {
    const user = await newUser(lab, { cluster: { defaults: { partition: 'brief', nodes: 2 } } });
    const checks = byName(await (await user.connect()).check({ job: true }));
    expect(checks).toMatchObject({ job: { ok: true }, internet: { detail: saying('reaches') } });
    await expectNothingLeft(user);
  });

  test('notes a node without internet, which is no failure', async () => {
    const { code, checks } = await check({}, { url: 'http://login:8099/closed' });
    expect(checks.internet).toMatchObject({ detail: saying('does not reach.*403'), hint: saying('proxy') });
    expect(code).toBe(0);
  });

  test('tests the connection even on a node that lacks curl and wget', async () => {
    const prolog = `mkdir bin; for tool in bash cat stat timeout; do ln -s "$(type -P $tool)" bin; done; PATH=$PWD/bin`;
    expect((await check({ prolog })).checks.internet.detail).toBe('The node reaches login:8099.');
    const { checks } = await check({ prolog }, { url: 'http://login:8098' });
    expect(checks.internet.detail).toMatch(/does not reach.*\/dev\/tcp.*refused/);
  });

  test("asks through the cluster's proxy", async () => {
    // Nothing listens on that port, so only the proxy can answer.
    const { checks } = await check({ proxy: 'http://login:8099' }, { url: 'http://login:8098/open' });
    expect(checks.internet.detail).toBe('The node reaches login:8098 through the proxy.');
  });

  test('fails on a broken GPU driver, and on a runtime that the config names and the node lacks', async () => {
    const prolog = prologWith({ 'nvidia-smi': 'echo "Driver/library version mismatch"; exit 18' });
    const { code, checks } = await check({ defaults: { gpus: 1 }, prolog, container: { runtime: 'enroot' } });
    expect(checks).toMatchObject({ gpus: { ok: false, detail: saying('mismatch') }, containers: { ok: false } });
    expect(code).toBe(125);
  });

  test('says why it is refused', async () => {
    const { code, checks } = await check({ defaults: { partition: 'mian' } });
    expect(checks.job).toMatchObject({ ok: false, detail: saying('mian'), hint: saying('defaults') });
    expect(code).toBe(125);
  });

  test('says why it stays queued, and is cancelled', async () => {
    const { checks } = await check({ defaults: { sbatch: { hold: true } } }, { flags: ['--timeout', '2s'] });
    expect(checks.job).toMatchObject({ ok: false, detail: saying(/not started after 2s\..*held/i) });
  });

  test('finds that the node does not see the root', async () => {
    const { checks } = await check({ root: '/tmp/only-on-login' });
    expect(checks['shared root']).toMatchObject({ ok: false, detail: saying('/tmp/only-on-login') });
  });

  test('shows the output of a prolog that fails', async () => {
    const { checks } = await check({ prolog: 'echo "no such module"; exit 1' });
    expect(checks.job).toMatchObject({ ok: false, detail: saying('no such module') });
    expect(checks['shared root']).toBeUndefined();
  });

  test('is not submitted to a cluster that has failed a check already', async () => {
    const { checks } = await check({ root: '/proc/unwritable' });
    expect(checks.job).toMatchObject({ ok: false, detail: saying('Not submitted.*root') });
  });

  test.each([
    ['PD', { defaults: { sbatch: { hold: true } } }],
    ['R', { prolog: 'sleep 600' }],
  ])('leaves nothing behind after Ctrl-C in the state %s', async (state, cluster) => {
    const user = await newUser(lab, { cluster });
    const checking = user.start(CHECK, { env });
    const isThere = async () => (await lab.sh(`squeue -h -t ${state} -o %Z`)).stdout.includes(user.root as string);
    await until(isThere, 'the test job');
    checking.kill('SIGINT');
    expect((await checking.ended).code).toBe(130);
    await expectNothingLeft(user);
  });
});

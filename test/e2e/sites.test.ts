import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { resolveCluster } from '../../src/spec/config.js';
import { PRESETS } from '../../src/spec/presets.js';
import { startCluster, until } from '../support/cluster.js';
import { repository } from '../support/repository.js';
import { newUser } from '../support/user.js';

const lab = await startCluster({ packages: ['curl'] });
// Only the login node reaches its own loopback address.
const FETCH = 'curl -sS --noproxy "" http://127.0.0.1:8099/';
const server = `require('http').createServer((_, response) => response.end('from the login node\\n')).listen(8099, '127.0.0.1')`;
await lab.sh('cat >server.cjs; node server.cjs </dev/null >/dev/null 2>&1 &', { input: server });
await until(async () => (await lab.sh(FETCH)).code === 0, 'the server');
writeFileSync(join(lab.home, '.bash_profile'), 'module() { export LOADED="$*"; }\n');

const bash = (text: string, ...flags: string[]) => ['run', ...flags, '--', 'bash', '-c', text];

test.concurrent.each([
  ['mila', 'load singularity'],
  ['narval', 'load apptainer httpproxy'],
  ['fir', 'load apptainer'],
  ['beluga', 'load apptainer httpproxy'],
  ['cedar', 'load apptainer'],
  ['graham', 'load apptainer through socks5h'],
])('the preset %s, pointed at the test cluster, runs `module %s`', async (preset, expected) => {
  const user = await newUser(lab, { cluster: { preset } });
  const { stdout, stderr } = await user.sortie(bash('echo $LOADED ${https_proxy:+through ${https_proxy%%:*}}'));
  expect(stdout, stderr).toBe(`${expected}\n`);
  expect(stderr.includes('has been retired')).toBe(Boolean(PRESETS[preset].replacedBy));
});

test.concurrent("a lab's preset gives portable names their site's, in any letter case, and the config overrides it", async () => {
  const preset = join(lab.directory, 'preset.yaml');
  writeFileSync(preset, 'gpus: {big: v100, old: v100}\nfeatures: {fast: nvlink}\ndefaults: {env: {SITE: ours}}\n');
  const user = await newUser(lab, { cluster: { preset, gpus: { big: 'a100' } } });
  const { stdout, stderr } = await user.sortie(
    bash('echo $SITE $SLURMD_NODENAME', '--gpus', 'BIG', '--features', 'Fast'),
  );
  expect(stdout, stderr).toBe('ours gpu01\n');
  const { error } = await user.json(bash('true', '--gpus', 'h100'));
  expect(error.message).toMatch(/no GPU of type h100.*a100 \(6\).*v100 \(2\)/);
});

test.concurrent('of GPU alternatives, the one that can start first is taken', async () => {
  const user = await newUser(lab);
  const full = await user.json(bash('sleep 600', '-d', '--gpus', 'v100:2', '--time', '1h'));
  await until(async () => (await user.json(['status', full.id]))[0].state === 'running');
  user.write({ 'job.yaml': 'gpus: [h100, V100, a100]\nrun: scontrol show job $SLURM_JOB_ID' });
  expect((await user.sortie(['run', 'job.yaml'])).stdout).toMatch(/TresPerNode=\S*a100/);
});

test.concurrent('proxy: login serves setup and every node, for that job only', async () => {
  const [user, plain] = [await newUser(lab, { cluster: { proxy: 'login' } }), await newUser(lab)];
  expect((await plain.sortie(bash(FETCH))).code).toBe(7);
  const run = `${FETCH}\necho "port \${all_proxy##*:} direct $NO_PROXY"`;
  user.write({ 'job.json': JSON.stringify({ nodes: 2, setup: FETCH, run }) });
  const { stdout, stderr } = await user.sortie(['run', 'job.json']);
  expect(stdout.match(/from the login node/g), stdout + stderr).toHaveLength(3);
  const tunnels = [...stdout.matchAll(/port (\d+) direct (\w+),(\w+),localhost,127.0.0.1,::1/g)];
  expect(tunnels).toHaveLength(2);
  for (const [, port, ...nodes] of tunnels) {
    for (const node of nodes) {
      await until(
        async () => !(await lab.sh('ps -eo args', { node })).stdout.includes(`:${port} `),
        'the tunnel to end',
      );
    }
  }
});

test.concurrent('a proxy URL sets the usual variables, unless the job has its own', async () => {
  const user = await newUser(lab, { cluster: { proxy: 'http://login:3128' } });
  const { stdout } = await user.sortie(
    bash('echo $http_proxy $HTTP_PROXY $HTTPS_PROXY $https_proxy', '-e', 'HTTPS_PROXY=mine'),
  );
  expect(stdout).toBe('http://login:3128 http://login:3128 mine\n');
});

test('where nodes cannot log in to the login node, the job fails saying so', async () => {
  const user = await newUser(lab, { cluster: { proxy: 'login' } });
  const restore = lab.wrap('ssh', 'exec "$REAL" -o PubkeyAuthentication=no "$@"');
  const { stdout, code } = await user.sortie(bash('echo ran')).finally(restore);
  expect(stdout).toMatch(/cannot reach the login node login by SSH.*Permission denied/);
  expect([code, stdout.includes('ran\n')]).toEqual([1, false]);
});

test('the configs in the docs are valid, and every preset is listed', async () => {
  const text = ['sites', 'containers']
    .map((page) => readFileSync(join(repository, `docs/${page}.md`), 'utf8'))
    .join('');
  const clusters = [...text.matchAll(/```yaml\n(clusters:.*?)```/gs)].flatMap(([, yaml]) =>
    Object.entries(parse(yaml).clusters),
  );
  expect(clusters.length).toBeGreaterThan(2);
  for (const [name, config] of clusters) expect((await resolveCluster(name, config)).name).toBe(name);
  for (const name of Object.keys(PRESETS)) expect(text).toContain(`\`${name}\``);
});

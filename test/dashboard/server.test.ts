import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { dirname, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';
import { startBrowser } from './browser.js';
import { serve } from './serve.js';

let lab: TestCluster;
let browser: Awaited<ReturnType<typeof startBrowser>>;

beforeAll(async () => {
  [lab, browser] = await Promise.all([startCluster(), startBrowser()]);
});

const statusOf = (url: string, headers = {}, method = 'GET') =>
  new Promise((resolve, reject) => {
    request(url, { method, headers }, (response) => resolve(response.resume().statusCode))
      .on('error', reject)
      .end();
  });

test('it needs its token, its own Host and Origin, and a POST to change anything', async () => {
  const user = await newUser(lab);
  const run = await user.json(['run', '-d', '--name', 'kept', '--sbatch', 'hold', '--', 'true']);
  const { url, token, api, command } = await serve(user);
  const path = `runs/lab/${run.id}`;
  const cancel = `${url.origin}/api/${path}/cancel?token=${token}`;
  const port = Number(url.port).toString(16).toUpperCase().padStart(4, '0');
  const listening = readFileSync('/proc/net/tcp', 'utf8').match(new RegExp(`\\w+(?=:${port} 0+:0000 0A)`, 'g'));
  expect(listening).toEqual(['0100007F']);
  for (const each of ['', 'app.js', 'api/runs', `api/${path}/log`, '?token=', `?token=${token}x`])
    expect(await statusOf(`${url.origin}/${each}`), each).toBe(401);
  expect(await statusOf(url.href)).toBe(200);
  expect(await statusOf(url.href, { Host: 'localhost:9000' })).toBe(200);
  expect(await statusOf(url.href, { Host: `localhost.example:${url.port}` })).toBe(403);
  for (const Origin of ['http://example.invalid', 'http://127.0.0.1:1', 'null'])
    expect(await statusOf(cancel, { Origin }, 'POST'), Origin).toBe(403);
  expect(await statusOf(cancel)).toBe(404);
  expect(await api(`${path}/cancel?task=x`, 'POST')).toMatchObject({ error: { code: 'usage' } });
  expect(await api(`${path}/release`, 'POST')).toMatchObject({ error: { code: 'usage' } });
  expect(await api('runs/lab/kept/cancel', 'POST')).toMatchObject({ error: { code: 'not_found' } });
  expect(await api(`runs/other/${run.id}`)).toMatchObject({ error: { code: 'unknown_cluster' } });
  expect(await user.json(['status', run.id])).toMatchObject([{ state: 'pending' }]);
  expect(command.stderr).not.toContain(token);

  const second = await user.sortie(['dashboard', '--port', url.port]);
  expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining('another program has it') });
  expect((await user.sortie(['dashboard', '--port', '70000'])).code).toBe(2);

  const { cursor } = await until(async () => {
    const changes = await api('runs');
    return changes.clusters[0].loaded === 'all' && changes;
  });
  await api(`${path}/cancel`, 'POST');
  await user.sortie(['wait', run.id]);
  await user.sortie(['rm', run.id, '--yes']);
  await until(async () => (await api(`runs?after=${cursor}`)).removed.some(({ id }) => id === run.id));
});

test('the browser is opened without the token in an argument list', async () => {
  const user = await newUser(lab);
  user.write({ 'bin/xdg-open': '#!/bin/sh\nprintf %s "$*" >opened.new && mv opened.new opened\n' });
  chmodSync(join(user.project, 'bin/xdg-open'), 0o755);
  const command = user.start(['dashboard'], {
    env: { DISPLAY: ':0', PATH: `${user.project}/bin:${process.env.PATH}` },
  });
  await until(() => command.stdout && existsSync(join(user.project, 'opened')));
  const file = readFileSync(join(user.project, 'opened'), 'utf8');
  expect(readFileSync(file, 'utf8')).toContain(command.stdout.trim());
  expect(statSync(dirname(file)).mode & 0o077).toBe(0);
  command.kill('SIGINT');
  await command.ended;
  expect(existsSync(file)).toBe(false);
});

test('ten tabs follow a huge log over one session, and ask Slurm no more than one would', async () => {
  const user = await newUser(lab);
  // A sparse gigabyte, then lines, then more on demand.
  const script = 'truncate -s 1G /proc/$$/fd/1; seq 30000; until [ -e go ]; do sleep 0.2; done; echo more; sleep 600';
  const run = await user.json(['run', '-d', '--', 'bash', '-c', script]);
  await until(async () => (await user.sortie(['logs', run.id, '--tail', '1'])).stdout === '30000\n');
  expect(statSync(join(run.directory, '../attempt.1/log')).size).toBeGreaterThan(2 ** 30);
  const calls = join(lab.home, 'calls');
  for (const name of ['squeue', 'scontrol', 'sacct', 'sinfo'])
    lab.wrap(name, `echo "${name} $*" >>${calls}; exec "$REAL" "$@"`);
  const began = Date.now();
  const { url, api, command } = await serve(user);
  const window = await browser.newContext();
  window.setDefaultTimeout(60_000);
  const tabs = await Promise.all(Array.from({ length: 10 }, () => window.newPage()));
  const [watchers, others] = [tabs.slice(0, 7), tabs.slice(7)];
  const allShow = (text: string) =>
    Promise.all(watchers.map((tab) => tab.locator('.xterm-rows', { hasText: text }).waitFor()));
  await Promise.all(
    tabs.map((tab) => tab.goto(`${url}&${others.includes(tab) ? 'view=clusters' : `on=lab&run=${run.id}`}`)),
  );
  await Promise.all([allShow('30000'), ...others.map((tab) => tab.getByText('gpu01').waitFor())]);
  writeFileSync(join(run.directory, 'go'), '');
  await allShow('more');
  await window.close();

  const asked = readFileSync(calls, 'utf8').trim().split('\n');
  const seconds = (Date.now() - began) / 1000;
  const times = (pattern: RegExp) => asked.filter((line) => pattern.test(line)).length;
  expect(times(/^squeue/)).toBeLessThanOrEqual(2 + seconds / 10);
  expect(times(/show nodes/)).toBeLessThanOrEqual(1 + seconds / 30);
  expect(times(/^(?!squeue|.*show (nodes|partitions))/), asked.join('\n')).toBeLessThanOrEqual(2);
  expect(readFileSync(`/proc/${command.pid}/task/${command.pid}/children`, 'utf8').trim().split(' ')).toHaveLength(1);
  expect((await api(`runs/lab/${run.id}/log`)).text.split('\n').length).toBeLessThan(2010);
});

test('a refused login is not tried again, and the page carries on once the user has logged in', async () => {
  const user = await newUser({ lab, locked: lab });
  const sshConfig = join(user.home, 'ssh_config');
  const working = readFileSync(lab.sshConfigFile, 'utf8');
  writeFileSync(sshConfig, `PubkeyAuthentication no\n${working}`);
  const locked = { ...user.configs.locked, ssh: { host: lab.host, configFile: sshConfig } };
  writeFileSync(user.env.SORTIE_CONFIG, JSON.stringify({ clusters: { lab: user.config, locked } }));
  const { url, api } = await serve(user);
  const page = await browser.newPage();
  await page.goto(url.href);
  await page.getByRole('alert').getByText('sortie cluster login locked').waitFor();
  await page.getByTitle('lab: connected').waitFor();

  writeFileSync(sshConfig, working);
  expect(await api('inventory/locked')).toMatchObject({ error: { code: 'login_required' } });
  const run = await user.json(['run', '-d', '--on', 'locked', '--', 'true']);
  await page.getByText(run.id).waitFor();
  expect(await page.getByRole('alert').count()).toBe(0);
  await page.close();
});

test('a silent cluster is reported without tying up requests, and the page recovers', async () => {
  const user = await newUser(lab);
  const run = await user.json(['run', '-d', '--sbatch', 'hold', '--', 'true']);
  const { url, ask } = await serve(user);
  const page = await browser.newPage();
  await page.goto(url.href);
  await page.getByText(run.id).waitFor();
  lab.link.freeze();
  try {
    await page.getByText(run.id).click();
    expect((await ask(`runs/lab/${run.id}`)).status).toBe(504);
    await page.getByRole('alert').getByText('lab does not answer').waitFor();
  } finally {
    lab.link.thaw();
  }
  await page.getByRole('button', { name: 'Cancel' }).waitFor();
  await page.getByRole('alert').waitFor({ state: 'detached' });
  await page.close();
});

test('of a flood of output only the end is kept', async () => {
  const user = await newUser(lab);
  const script = 'echo first; until [ -e go ]; do sleep 0.2; done; yes flood | head -c 60M; echo last';
  const run = await user.json(['run', '-d', '--', 'bash', '-c', script]);
  const { api } = await serve(user);
  const log = () => api(`runs/lab/${run.id}/log`);
  await until(async () => (await log()).text === 'first\n');
  writeFileSync(join(run.directory, 'go'), '');
  await until(async () => (await log()).ended);
  const { text } = await log();
  expect(text.slice(-11)).toBe('flood\nlast\n');
  expect(text.length).toBeLessThan(2_000_000);
});

test('GPU use is plotted where nvidia-smi answers', async () => {
  const user = await newUser(lab);
  lab.wrap('nvidia-smi', 'echo "87, 30720, 40960"');
  const run = await user.json(['run', '-d', '--gpus', '1', '--', 'sleep', '600']);
  const page = await browser.newPage();
  await page.goto(`${(await serve(user)).url}&on=lab&run=${run.id}`);
  await page.getByRole('img', { name: 'GPU over time, at most 87%' }).waitFor();
  expect(await page.getByRole('figure', { name: 'GPU memory' }).textContent()).toContain('30 GB of 40 GB');
  await page.close();
});

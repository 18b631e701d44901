// SORTIE_DEBUG=1: the traces are where sortie says, show what happened, and hold no secret.
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { startLoginNode } from '../faults/login-node.js';
import { startCluster, type TestCluster, until } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { repository } from '../support/repository.js';

let lab: TestCluster;
beforeAll(async () => {
  lab = await startCluster();
});

const debug = { env: { SORTIE_DEBUG: '1' } };
/** Every secret value starts with this. The rest says where it was put. */
const SECRET = 'hush4711';

const read = (path: string) => readFileSync(path, 'utf8');
const traceFolder = (user) => join(user.env.XDG_CACHE_HOME, 'sortie/traces');
const clientTracePath = (notes: string) => /^Debug trace of this process: (.*)$/m.exec(notes)[1];
const loginTracePath = (notes: string) => /^Debug trace of the login node of lab: login:(.*)$/m.exec(notes)[1];
const jobTracePath = (notes: string) => `${/debug\.HOST\.log for each node, in (.*)$/m.exec(notes)[1]}/debug.cpu01.log`;
const linesWithSecrets = (text: string) => text.split('\n').filter((line) => line.includes(SECRET));

/** Runs, execs and cancels under SORTIE_DEBUG, with a secret in every place that takes the user's text. */
async function workWithSecrets() {
  const login = await startLoginNode(lab, {
    home: { '.bashrc': `export FROM_PROFILE=${SECRET}-profile; echo ${SECRET}-banner\n` },
  });
  const user = await login.laptop({
    ssh: { ...login.config.ssh, proxyCommand: `env TOKEN=${SECRET}-ssh ${relayCommand(login)}` },
    prolog: `export FROM_PROLOG=${SECRET}-prolog`,
    proxy: `http://someone:${SECRET}-proxy@127.0.0.1:9`,
  });
  const env = { ...debug.env, MY_SECRET: `${SECRET}-secret` };
  const sortie = (...args: string[]) => user.sortie(args, { env });
  const sbatchFlags = ['--sbatch', `wckey=${SECRET}-sbatch`, '--sbatch', 'nodelist=cpu01'];
  const jobFlags = ['--secret', 'MY_SECRET', '--env', `MY_VALUE=${SECRET}-env`, ...sbatchFlags];
  const showSecrets = `echo $MY_SECRET $MY_VALUE $FROM_PROLOG $http_proxy ${SECRET}-word`;

  const run = await sortie('run', '--name', 'job', ...jobFlags, '--', 'bash', '-c', showSecrets);
  const up = await sortie('up', 'dev', ...jobFlags);
  const exec = await sortie('exec', 'dev', '--', 'bash', '-c', showSecrets);
  const onLogin = await sortie('exec', '--login', '--', 'bash', '-c', `echo ${SECRET}-word >&2; exit 3`);
  const refused = await sortie('run', '--sbatch', `no-such-option=${SECRET}-refused`, '--', 'true');
  const cancel = await sortie('cancel', 'dev');

  const commands = { run, up, exec, onLogin, refused, cancel };
  expect(Object.values(commands).map(({ code }) => code)).toEqual([0, 0, 0, 3, 2, 0]);
  // The secrets did reach the job, and no note went to stdout.
  const shown = `${SECRET}-secret ${SECRET}-env ${SECRET}-prolog http://someone:${SECRET}-proxy@127.0.0.1:9 ${SECRET}-word\n`;
  expect(run.stdout).toContain(shown);
  expect(exec.stdout).toContain(shown);
  for (const { stdout } of Object.values(commands)) expect(stdout).not.toContain('Debug trace');
  return { user, commands };
}

/** Copies a trace from the cluster, as docs/troubleshooting.md tells users to. */
async function fetchTrace(user, path: string) {
  expect(await user.sortie(['cp', `lab:${path}`, 'trace.log'])).toMatchObject({ code: 0 });
  return read(join(user.project, 'trace.log'));
}

/** A ProxyCommand that leads to the login node's own port. */
function relayCommand({ link }) {
  const relay = `const s = require('net').connect(${link.port}, '127.0.0.1'); process.stdin.pipe(s).pipe(process.stdout)`;
  return `${process.execPath} -e "${relay}"`;
}

describe.concurrent('SORTIE_DEBUG', () => {
  test('traces the client, the login node and the job, and leaves every secret out', async () => {
    const { user, commands } = await workWithSecrets();

    const client = Object.fromEntries(
      Object.entries(commands).map(([name, { stderr }]) => [name, read(clientTracePath(stderr))]),
    );
    expect(statSync(clientTracePath(commands.run.stderr)).mode & 0o777).toBe(0o600);
    expect(client.run).toMatch(/^\d{4}-\S+Z versions sortie=\d\S+ node=\d/);
    expect(client.run).toMatch(/ command name=run flags=\S*secret/);
    expect(client.run).toMatch(/ ssh-start pid=\d+ purpose=session/);
    expect(client.run).toMatch(
      / call-end operation=commit_submit .* status=0 ms=\d+ sentBytes=[1-9]\d+ receivedBytes=/,
    );
    expect(client.run).toMatch(/ exit code=0\n$/);
    expect(client.exec).toContain(' call operation=stream_exec ');
    expect(client.cancel).toMatch(/ call operation=\w+_cancel .* arguments="?targets=dev-/);
    expect(client.refused).toMatch(/ error code=\w+\n.* stack at=/);

    const login: Record<string, string> = {};
    for (const [name, { stderr }] of Object.entries(commands)) {
      login[name] = await fetchTrace(user, loginTracePath(stderr));
    }
    expect(login.run).toMatch(/ call 1 commit_submit\n.* slurm_sbatch: job-\w+ 1\.0: status 0, \d+\n/s);
    expect(login.exec).toContain(' stream_exec: status 0');
    expect(login.refused).toMatch(/ slurm_sbatch: .* status 255, refused\n/);
    expect(login.cancel).toMatch(/ act_on_jobs: scancel \d+\n/);

    const job = await fetchTrace(user, jobTracePath(commands.run.stderr));
    const allocation = await fetchTrace(user, jobTracePath(commands.up.stderr));
    expect(job).toMatch(/ event start .* stage prolog\n.* event exit /s);
    expect(allocation).toMatch(/ event ready .* become_program: dev-\w+\/exec\n/s);

    const traces = [...Object.values(client), ...Object.values(login), job, allocation];
    expect(linesWithSecrets(traces.join(''))).toEqual([]);
  });

  test('writes nothing when it is not set', async () => {
    const login = await startLoginNode(lab);
    const { code, stderr } = await login.sortie(['run', '--', 'true']);
    expect(code).toBe(0);
    expect(stderr).not.toContain('Debug trace');
    expect(existsSync(traceFolder(login))).toBe(false);
    expect(readdirSync(login.store, { recursive: true }).filter((path) => path.includes('debug.'))).toEqual([]);
  });

  test('traces a reconnection, and a connection that fails', async () => {
    const login = await startLoginNode(lab);
    const following = login.start(['run', '--', 'bash', '-c', `echo started; ${login.until('end')}`], debug);
    await until(() => following.stdout.includes('started'), 'the job to start');
    await login.link.cut();
    await until(() => following.stderr.includes('reconnecting'), 'the client to notice');
    login.open('end');
    const followed = await following.ended;
    expect(followed.code).toBe(0);
    expect(read(clientTracePath(followed.stderr))).toMatch(/wasOpen=true.* reconnect cluster=lab decision=retry/s);

    // ssh's complaint quotes the path of the missing key.
    const ssh = { ...login.config.ssh, proxyCommand: 'false', identityFile: `/${SECRET}-key` };
    const user = await login.laptop({ ssh });
    const failed = await user.sortie(['ls', '--json'], debug);
    expect(JSON.parse(failed.stdout).error).toMatchObject({ message: expect.stringContaining(SECRET) });
    const trace = read(clientTracePath(failed.stderr));
    expect(trace).toMatch(
      /ssh-end pid=\d+ status=255.*decision=give-up.* error code=connection_failed.* exit code=125/s,
    );
    expect(linesWithSecrets(trace)).toEqual([]);
  });

  test('tells a program through onNote, or else on stderr', async () => {
    const login = await startLoginNode(lab);
    const listRuns = (options: string) => {
      const program = `import { connect } from '${repository}/dist/index.js';
        const cluster = await connect('lab', ${options});
        await cluster.list();
        await cluster.close();`;
      return runProcess(process.execPath, ['--input-type=module', '-e', program], {
        env: { ...login.env, ...debug.env },
      });
    };
    const withListener = await listRuns('{ onNote: console.log }');
    expect(withListener).toMatchObject({ code: 0, stderr: '' });
    expect(read(clientTracePath(withListener.stdout))).toContain(' call operation=op_list ');

    const without = await listRuns('{}');
    expect(without).toMatchObject({ code: 0, stdout: '' });
    expect(read(clientTracePath(without.stderr))).toContain(' call operation=op_list ');
  });

  test('keeps the last 50 traces, and a trace that cannot be written breaks nothing', async () => {
    const login = await startLoginNode(lab);
    const folder = traceFolder(login);
    mkdirSync(dirname(folder), { recursive: true });
    writeFileSync(folder, 'in the way');
    expect(await login.sortie(['ls'], debug)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('Cannot write a debug trace'),
    });

    const user = await login.laptop();
    const old = Array.from({ length: 60 }, (_, index) => `20200101T0000${`${index}`.padStart(2, '0')}Z-1.log`);
    mkdirSync(traceFolder(user));
    for (const name of old) writeFileSync(join(traceFolder(user), name), '');
    const { stderr } = await user.sortie(['no-such-command'], debug);
    const kept = readdirSync(traceFolder(user)).map((name) => join(traceFolder(user), name));
    expect(kept.sort()).toEqual([
      ...old.slice(11).map((name) => join(traceFolder(user), name)),
      clientTracePath(stderr),
    ]);
  });
});

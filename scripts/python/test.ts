// `npm run test:python`: installs the wheel outside the checkout, starts a cluster, and runs pytest with no Node on
// the PATH. python/tests/conftest.py is the other half. Further arguments go to pytest.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join, resolve } from 'node:path';
import { PASSWORD, startLoginNode } from '../../test/faults/login-node.js';
import { cleanUp } from '../../test/support/cleanup.js';
import { startCluster, type TestCluster } from '../../test/support/cluster.js';
import { installWheel, mypyEnvironment, pytestEnvironment } from '../../test/support/python-tools.js';
import { repository } from '../../test/support/repository.js';
import { newUser } from '../../test/support/user.js';
import { recordFailure, recordPass, withReport } from '../report.mjs';
import { provideCluster, step } from '../steps.js';

const NODE_PROGRAMS = ['node', 'nodejs', 'npm', 'npx', 'corepack'];
const TESTS = join(repository, 'python', 'tests');
/** Tests mostly wait for Slurm, so there can be more workers than cores. */
const WORKERS = 4;

await withReport(async () => {
  await provideCluster();
  if (!step('build', ['node', 'scripts/build.mjs', '--no-types'])) return;
  // Not under /tmp, because each host of a cluster has a private /tmp.
  const folder = mkdtempSync('/var/tmp/sortie-python-');
  try {
    await testIn(folder, process.argv.slice(2));
  } finally {
    await cleanUp();
    rmSync(folder, { recursive: true, force: true });
  }
});

async function testIn(folder: string, words: string[]) {
  const tools = await pytestEnvironment();
  const { wheel, bin } = installWheel(tools, folder);
  // The cluster's `python3` is of the same version, and has nothing installed.
  const bare = join(folder, 'bare');
  execFileSync(join(tools, 'bin', 'python'), ['-m', 'venv', '--without-pip', bare]);
  // A checkpoint must be written within KillWait, so that is Slurm's usual one.
  const slurmConf = ['JobAcctGatherParams=OverMemoryKill', 'KillWait=30'];
  const lab = await startCluster({ accounting: true, path: [join(bare, 'bin')], slurmConf });
  const server = await serveUsers(lab, join(folder, 'users.sock'));
  const results = join(folder, 'results.jsonl');
  const harness = {
    repository,
    tools,
    wheel,
    mypy: join(await mypyEnvironment(), 'bin', 'mypy'),
    results,
    users: server.address(),
    pathWithNode: process.env.PATH,
    password: PASSWORD,
  };
  const env = {
    ...process.env,
    PATH: `${bin}:${programsWithoutNode(join(folder, 'bin'))}`,
    SORTIE_TEST_HARNESS: JSON.stringify(harness),
    PYTHONPATH: undefined,
  };

  const args = words.map((word) => (existsSync(resolve(repository, word.split('::')[0])) ? resolve(word) : word));
  const namesTests = args.some((word) => word.startsWith(TESTS));
  const everything = namesTests ? [] : ['--numprocesses', `${WORKERS}`, '--dist', 'worksteal', TESTS];
  console.error('\n== pytest');
  const pytest = spawn(join(bin, 'python'), ['-m', 'pytest', ...everything, ...args], {
    cwd: folder,
    env,
    stdio: ['ignore', 'inherit', 'inherit'],
  });
  const [code] = await once(pytest, 'exit');
  server.close();
  recordResults(results, code);
}

/** A connection says how its test user logs in, and gets them as one line of JSON. Its end cleans them up. */
async function serveUsers(lab: TestCluster, path: string) {
  const server = createServer({ allowHalfOpen: true }, async (socket) => {
    socket.on('error', () => {});
    const [kind] = await once(socket, 'data');
    const made = `${kind}` === 'password' ? await startLoginNode(lab, { password: true }) : await newUser(lab);
    const { env, project, root, config, cleanup } = made;
    const onLogin = lab.commandOn('login', []).flat();
    const { home: clusterHome, directory: clusterDirectory } = lab;
    const folders = Object.entries(env).filter(([name]) => /^(HOME|XDG_\w+|SORTIE_CONFIG)$/.test(name));
    const user = { env: Object.fromEntries(folders), project, root, config, onLogin, clusterHome, clusterDirectory };
    socket.write(`${JSON.stringify(user)}\n`);
    await once(socket.resume(), 'end').catch(() => {});
    await cleanup();
    socket.end();
  });
  await once(server.listen(path), 'listening');
  return server;
}

/** Node may share a folder with ssh and git, so this makes one with links to all the other programs. */
function programsWithoutNode(target: string) {
  mkdirSync(target);
  const taken = new Set(NODE_PROGRAMS);
  for (const folder of process.env.PATH.split(':').filter((each) => each.startsWith('/') && existsSync(each))) {
    for (const name of readdirSync(folder).filter((each) => !taken.has(each))) {
      symlinkSync(join(folder, name), join(target, name));
      taken.add(name);
    }
  }
  return target;
}

function recordResults(file: string, exitCode: number | null) {
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
  const results = lines.map((line) => JSON.parse(line));
  for (const { passed, name, message } of results) {
    if (passed) recordPass();
    else recordFailure({ name: `python/tests/${name}`, message });
  }
  if (exitCode !== 0 && results.every(({ passed }) => passed)) {
    recordFailure({ name: 'pytest', message: `pytest exited ${exitCode}. Its output is above, under "== pytest".` });
  }
}

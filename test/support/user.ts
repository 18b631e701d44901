import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { haltCluster } from '../../src/sandbox/instance.js';
import type { ClusterConfig } from '../../src/spec/types.js';
import { cleanUpLater } from './cleanup.js';
import type { TestCluster } from './cluster.js';
import { showLogsOnFailure } from './cluster-logs.js';
import { type ProcessOptions, runProcess, startProcess } from './process.js';
import { cli as builtCli, sharedCompiled, sharedPackages } from './repository.js';

export { until } from './until.js';

export type User = Awaited<ReturnType<typeof newUser>>;

/**
 * A test user, with private home, config and cache folders, and a fresh `root` on each cluster.
 * The first cluster is the default. A user made in a test is cleaned up after that test, any other after the file.
 */
export async function newUser(
  clusters: TestCluster | Record<string, TestCluster> = {},
  options: { cluster?: ClusterConfig; cli?: string } = {},
) {
  const { cli = builtCli } = options;
  const labs = ('sshConfigFile' in clusters ? { lab: clusters } : clusters) as Record<string, TestCluster>;
  const names = Object.keys(labs);
  // Not under /tmp, because each host of a cluster has a private /tmp.
  const laptop = mkdtempSync('/var/tmp/sortie-user-');
  const project = join(laptop, 'project');
  mkdirSync(project);
  const env = { ...inheritedEnvironment(), ...privateFolders(laptop) };
  const sandbox = join(env.XDG_DATA_HOME, 'sortie', 'sandbox');
  showLogsOnFailure(join(sandbox, 'log'));
  const configs: Record<string, ClusterConfig> = {};
  for (const name of names) {
    const root = join(labs[name].home, `${basename(laptop)}-${name}`);
    configs[name] = { ...labs[name].config, root, ...options.cluster };
  }
  const [first] = names;
  writeConfig(env.SORTIE_CONFIG, configs);

  const closers: (() => unknown)[] = [];
  const start = (args: string[], more: ProcessOptions = {}) => {
    const cwd = resolve(project, more.cwd ?? '.');
    const started = startProcess(process.execPath, [cli, ...args], { ...more, cwd, env: { ...env, ...more.env } });
    closers.push(() => started.kill('SIGKILL'));
    return started;
  };
  const sortie = (args: string[], more: ProcessOptions = {}) => start(args, { input: '', ...more }).ended;
  const runOnLogin = (command: string[], more: ProcessOptions = {}) => {
    const { HOME: _, ...folders } = privateFolders(join(laptop, 'login'));
    writeConfig(folders.SORTIE_CONFIG, { [first]: { ...configs[first], ssh: undefined } });
    const variables = Object.entries({ ...folders, ...more.env }).map(([name, value]) => `${name}=${value}`);
    const words = ['env', '-C', resolve(project, more.cwd ?? '.'), ...variables, ...command];
    return runProcess(...labs[first].commandOn('login', words, { wrappers: true }), { input: more.input });
  };

  return {
    env,
    home: env.HOME,
    project,
    root: configs[first]?.root,
    /** The entry of the first cluster in the config file; `configs` has them all. */
    config: configs[first],
    configs,
    start,
    sortie,

    write(files: Record<string, string | Uint8Array>) {
      for (const [path, content] of Object.entries(files)) {
        mkdirSync(dirname(resolve(project, path)), { recursive: true });
        writeFileSync(resolve(project, path), content);
      }
    },

    /** What the command prints under --json, whatever its exit code. */
    async json(args: string[], more?: ProcessOptions) {
      const end = args.includes('--') ? args.indexOf('--') : args.length;
      const { code, stdout, stderr } = await sortie(args.toSpliced(end, 0, '--json'), more);
      try {
        return JSON.parse(stdout);
      } catch {
        throw new Error(`sortie ${args.join(' ')} exited ${code} without JSON:\n${stdout}\n${stderr}`);
      }
    },

    /** A library client. The library reads process.env, so this points its config, cache and sockets at this user. */
    async connect(name = first) {
      const { connect } = await import('../../src/index.js');
      const { HOME: _, ...folders } = privateFolders(laptop);
      const client = await oneAtATime(() => {
        Object.assign(process.env, folders);
        return connect(name);
      });
      closers.push(() => client.close());
      return client;
    },

    /** Runs the CLI on the first cluster's login node, in the same project and root, with no SSH. */
    onLogin: (args: string[], more?: ProcessOptions) => runOnLogin(['node', cli, ...args], more),

    /** The same for bash text, in which `sortie` is that CLI. */
    shellOnLogin: (script: string, more?: ProcessOptions) =>
      runOnLogin(['bash', '--norc', '-c', `sortie() { node "$0" "$@"; }\n${script}`, cli], more),

    cleanup: cleanUpLater('test', async () => {
      await Promise.allSettled(closers.map(async (close) => close()));
      await endSshMasters(join(env.XDG_RUNTIME_DIR, 'sortie'));
      await Promise.all(names.map((name) => cancelJobs(labs[name], configs[name].root)));
      await haltCluster(sandbox);
      rmSync(laptop, { recursive: true, force: true, maxRetries: 3 });
    }),
  };
}

let lastTurn: Promise<unknown> = Promise.resolve();

/** Concurrent tests share process.env. If one changed it during another's connect, they would share an SSH socket. */
function oneAtATime<T>(work: () => Promise<T>) {
  const turn = lastTurn.then(work);
  lastTurn = turn.catch(() => {});
  return turn;
}

function inheritedEnvironment() {
  // With NODE_EXTRA_CA_CERTS, every start of Node reads certificates for 50 ms.
  const personal =
    /^(NODE_EXTRA_CA_CERTS$|SORTIE_|SLURM_|SBATCH_|XDG_|SSH_|GIT_|VITEST|FORCE_COLOR$|NO_COLOR$|NODE_ENV$)/;
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !personal.test(name)));
}

function privateFolders(base: string) {
  const folders = {
    HOME: join(base, 'home'),
    XDG_CONFIG_HOME: join(base, 'config'),
    XDG_CACHE_HOME: join(base, 'cache'),
    XDG_DATA_HOME: join(base, 'data'),
    XDG_STATE_HOME: join(base, 'state'),
    XDG_RUNTIME_DIR: join(base, 'run'),
  };
  for (const folder of Object.values(folders)) mkdirSync(folder, { recursive: true, mode: 0o700 });
  // Everyone shares the unpacked packages, so that nobody downloads them again, and the CLI's compiled code.
  const packages = join(folders.XDG_CACHE_HOME, 'sortie', 'packages');
  if (!existsSync(packages)) {
    for (const folder of [sharedPackages, dirname(packages)]) mkdirSync(folder, { recursive: true });
    symlinkSync(sharedPackages, packages);
    mkdirSync(sharedCompiled, { recursive: true });
    symlinkSync(sharedCompiled, join(dirname(packages), 'compiled'));
  }
  return { ...folders, SORTIE_CONFIG: join(folders.XDG_CONFIG_HOME, 'sortie', 'config.yaml') };
}

function writeConfig(path: string, clusters: Record<string, ClusterConfig>) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `${JSON.stringify({ default: Object.keys(clusters)[0], clusters }, null, 2)}\n`);
}

async function endSshMasters(folder: string) {
  if (!existsSync(folder)) return;
  const sockets = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isSocket());
  // A `.via.` socket belongs to a sortie process that shares its connection. It would never answer ssh.
  for (const { parentPath, name } of sockets.filter((socket) => !socket.name.includes('.via.'))) {
    await runProcess('ssh', ['-F', 'none', '-S', join(parentPath, name), '-O', 'exit', 'master']);
  }
}

async function cancelJobs(lab: TestCluster, root: string) {
  const script = `read -r root; timeout 5 squeue -ah -O 'ArrayJobID:0 ,WorkDir:0 ,StdOut:0' |
    grep -F "$root" | cut -d' ' -f1 | sort -u | xargs -r timeout 5 scancel`;
  if (existsSync(lab.directory)) await lab.sh(script, { input: `${basename(root)}\n` });
}

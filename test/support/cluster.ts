import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { userName } from '../../src/sandbox/cluster-options.js';
import { bootCluster, hostPid } from '../../src/sandbox/instance.js';
import { hostBlock } from '../../src/sandbox/ssh-access.js';
import { checkMachine } from '../../src/sandbox/unavailable.js';
import { cleanUpLater } from './cleanup.js';
import { keepClusterLogs } from './cluster-logs.js';
import { openLink } from './link.js';
import { startLoadBalancer } from './load-balancer.js';
import { runProcess } from './process.js';
import { repository } from './repository.js';
import { withSecondCluster } from './second-cluster.js';
import { clusterSoftware, type SoftwareOptions } from './software.js';
import { until } from './until.js';
import { enterVirtualMachine, inVirtualMachine, type VirtualMachineOptions } from './virtual-machine.js';

export { until };

interface ClusterOptions extends SoftwareOptions {
  /** Slurm's cluster name and the SSH alias; default `lab`. */
  name?: string;
  /** Lines that replace those with the same key, or are added. */
  slurmConf?: string[];
  sshdConf?: string[];
  /** Replaces the whole file. Each node has the devices /run/cluster/dev/gpu[0-3]. */
  gresConf?: string[];
  /** More folders for the PATH of sessions and jobs. */
  path?: string[];
  /** Folders that every host sees even under /tmp, as it does the checkout. */
  visible?: string[];
  /** With 2, new SSH connections go to `login` and `login2` in turn. */
  loginNodes?: 1 | 2;
  /** Moves cpu02 and gpu02 to a second Slurm cluster, `far`. It needs `accounting`, and excludes `slurmConf`. */
  secondCluster?: boolean;
  /**
   * Runs the hosts under a kernel of their own, with the home folder on NFS, and cgroup v2 limits on memory and GPUs.
   * The test cannot see that home folder, except through `sh`. See docs/test-sites.md.
   */
  virtualMachine?: VirtualMachineOptions;
}

export type TestCluster = Awaited<ReturnType<typeof startCluster>>;

/** Starts a private Slurm cluster. It stops on `stop()`, after the test file, or when this process ends. */
export async function startCluster(asked: ClusterOptions = {}) {
  await checkMachine();
  const options = asked.virtualMachine ? await inVirtualMachine(asked) : asked;
  const software = await clusterSoftware(options);
  const directory = mkdtempSync('/var/tmp/sortie-lab-');
  const home = join(directory, 'home');
  mkdirSync(join(home, '.ssh'), { recursive: true, mode: 0o700 });
  const name = options.name ?? 'lab';
  const path = [...(options.path ?? []), ...software.path, dirname(process.execPath)];
  const visible = [repository, ...(options.visible ?? [])];
  const boot = { ...options, ...software, name, directory, home, path, visible };
  const launcher = await bootCluster(options.secondCluster ? withSecondCluster(boot) : boot);
  const lab = await attachToCluster(directory, name, options);
  const must = async (script: string) => {
    const { code, stdout, stderr } = await lab.sh(script);
    if (code !== 0) throw new Error(`${script} failed: ${stderr}`);
    return stdout.trim();
  };
  const succeeds = async (script: string, node?: string) => (await lab.sh(script, { node })).code === 0;
  const nodePid = (node: string) => {
    if (options.virtualMachine) throw new Error('The nodes of a virtual machine cannot be killed or started.');
    return hostPid(directory, node);
  };

  return {
    ...lab,

    /** Puts a bash script in place of a command, for SSH sessions and jobs. `$REAL` is the real program. */
    wrap(command: string, body: string) {
      const wrapper = join(directory, 'bin', command);
      const find = 'read -r REAL </run/cluster/config/path; REAL=$(PATH=${REAL#*:} type -P "${0##*/}")';
      const put = (script: string) => {
        writeFileSync(`${wrapper}.new`, `#!/bin/bash\n${find}\n${script}\n`, { mode: 0o755 });
        renameSync(`${wrapper}.new`, wrapper);
      };
      put(body);
      // Running shells remember where they found a command, so undoing this must leave a program at the same path.
      return () => {
        if (!existsSync(directory)) return;
        if (!/^s(acct|batch|cancel|control|info|queue|run)$/.test(command)) return put('exec "$REAL" "$@"');
        symlinkSync(`/usr/bin/${command}`, `${wrapper}.new`);
        renameSync(`${wrapper}.new`, wrapper);
      };
    },

    async stopController() {
      await must('pid=$(</run/local/slurmctld.pid); kill "$pid"; tail -s 0.05 --pid "$pid" -f /dev/null');
    },

    async startController() {
      await must('slurmctld');
      await until(() => succeeds('sinfo'), 'the controller to answer');
    },

    /** Kills a node as a power cut would. Slurm notices after SlurmdTimeout, on `scontrol update state=down`, or at `startNode`. */
    async killNode(node: string) {
      const pid = nodePid(node);
      if (!pid) throw new Error(`No node is named ${node}.`);
      process.kill(pid, 'SIGKILL');
      await until(() => !existsSync(`/proc/${pid}`), `${node} to die`);
    },

    async startNode(node: string) {
      const before = nodePid(node);
      // Slurm does not notice by itself that a node which was soon back has lost its jobs.
      await lab.sh(`scontrol update nodename=${node} state=down reason=killed`);
      launcher.stdin.write(`${node}\n`);
      await until(() => hostPid(directory, node) !== before, `${node} to boot`);
      await until(() => succeeds('scontrol show slurmd', node), `slurmd on ${node}`);
      await until(() => succeeds(`sinfo -hN -n ${node} -o %t | grep -qxE 'idle|mix|alloc|drain'`), `${node} to return`);
    },

    stop: cleanUpLater('file', async () => {
      await lab.link.close();
      launcher.stdin.end();
      await until(() => launcher.exitCode !== null || launcher.signalCode !== null, 'the cluster to stop');
    }),
  };
}

let shared: Promise<TestCluster> | undefined;

/** The cluster, with accounting, that all test files share. Each file has a `link` of its own. */
export function sharedCluster(): Promise<TestCluster> {
  shared ??= process.env.SORTIE_TEST_SHARED ? joinShared() : startCluster({ accounting: true });
  return shared;
}

async function joinShared(): Promise<TestCluster> {
  const { directory, error } = (await json(connect(`\0${process.env.SORTIE_TEST_SHARED}`))) as Record<string, string>;
  if (error) throw new Error(error);
  const lab = await attachToCluster(directory, 'lab');
  cleanUpLater('file', async () => void (await lab.link.close()));
  const refuse = () => {
    throw new Error('That would disturb other test files: use startCluster() instead of sharedCluster().');
  };
  const faults = { wrap: refuse, stopController: refuse, startController: refuse, killNode: refuse, startNode: refuse };
  return { ...lab, ...faults, stop: async () => {} };
}

async function attachToCluster(directory: string, host: string, { loginNodes, virtualMachine }: ClusterOptions = {}) {
  keepClusterLogs(directory);
  const link = await openLink(loginNodes === 2 ? await startLoadBalancer(directory) : join(directory, 'ssh.sock'));
  const enter = virtualMachine ? await enterVirtualMachine(directory) : enterNamespaces(directory);
  const home = join(directory, 'home');
  const sshConfigFile = join(directory, `ssh_config-${link.port}`);
  writeFileSync(sshConfigFile, hostBlock(host, directory, ['HostName 127.0.0.1', `Port ${link.port}`]));
  const pathWithWrappers = readFileSync(join(directory, 'config', 'path'), 'utf8').trim();

  /** The command line that runs `words` as the user on a host, in the home folder, without the cluster's sshd. */
  const commandOn = (node: string, words: string[], { wrappers = false } = {}) =>
    enter(node, [
      ...['/usr/bin/env', '-i', '-C', home, `HOME=${home}`, `USER=${userName}`, `LOGNAME=${userName}`],
      `PATH=${wrappers ? pathWithWrappers : pathWithWrappers.replace(/^[^:]*:/, '')}`,
      ...words,
    ]);

  return {
    config: { ssh: { host, configFile: sshConfigFile } },
    sshConfigFile,
    host,
    userName,
    /** The same path inside and outside, as is `directory`, which holds log/, id, host_key.pub and known_hosts. */
    home,
    directory,
    /** The path of sshd's log. */
    sshdLog: join(directory, 'log', 'sshd.log'),
    link,
    commandOn,
    /** Runs bash on a host as the user, who is also Slurm's administrator. It bypasses the link and the wrappers. */
    sh: (script: string, { node = 'login', input }: { node?: string; input?: string | Uint8Array } = {}) =>
      runProcess(...commandOn(node, ['bash', '--norc', '-c', script]), { input }),
  };
}

/** Returns a function that gives the command line to run `words` as the user on a host. */
function enterNamespaces(directory: string) {
  const namespaces = ['--user', '--preserve-credentials', '-m', '-n', '-u', '-i', '-p'];
  return (node: string, words: string[]): [string, string[]] => [
    '/usr/bin/nsenter',
    [`--target=${hostPid(directory, node)}`, ...namespaces, ...words],
  ];
}

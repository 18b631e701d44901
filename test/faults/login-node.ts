import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { hostBlock } from '../../src/sandbox/ssh-access.js';
import { cleanUpLater } from '../support/cleanup.js';
import { type TestCluster, until } from '../support/cluster.js';
import { showLogsOnFailure } from '../support/cluster-logs.js';
import { openLink } from '../support/link.js';
import { startProcess } from '../support/process.js';
import { repository } from '../support/repository.js';
import { newUser } from '../support/user.js';

export const PASSWORD = 'open-sesame';
const PASSWORD_HASH = '$5$login$n6VyqdFmU5rhrh6QJtJ.jvVGfaJR4C.4iJ8XgDpDdc3';

interface LoginNodeOptions {
  shell?: string;
  /** Files in the home folder. */
  home?: Record<string, string>;
  /** Bash that may mount things. `$ROOT` is the user's root folder, which exists. */
  mounts?: string;
  sshd?: string[];
  /** Lines of the laptop's ssh config, which override the usual ones. */
  ssh?: string[];
  /** Accept only the password, and no key. */
  password?: boolean;
  /** The PATH that sshd sets, after the folder of wrappers. */
  path?: string;
}

let nextPort = 2200;

export type LoginNode = Awaited<ReturnType<typeof startLoginNode>>;

/**
 * The login-node fixture: a user with a private network link, sshd, home, mounts and wrappers around Slurm's commands.
 * Tests can break any of these while they run side by side. The cluster must be the test file's own.
 */
export async function startLoginNode(lab: TestCluster, options: LoginNodeOptions = {}) {
  const folder = mkdtempSync(join(lab.directory, 'login-node-'));
  showLogsOnFailure(folder);
  const [home, bin, root] = ['home', 'bin', `root-${basename(folder)}`].map((name) => join(folder, name));
  for (const each of [home, bin, root]) mkdirSync(each);
  const put = (path: string, text: string, mode = 0o644) => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.new`, text, { mode });
    renameSync(`${path}.new`, path);
  };
  const read = (name: string) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8') : '');
  const lines = (name: string) => read(name).split('\n').filter(Boolean);

  /** Puts bash in front of one of Slurm's commands. It may use `$REAL`, `$FIXTURE`, and `first N` for its first calls. */
  const wrap = (command: string, body = '') => {
    const start = `REAL=/usr/bin/${command} FIXTURE=${folder}; echo "$EPOCHSECONDS $*" >>"$FIXTURE/${command}.calls"`;
    const first = `first() { (($(wc -l <"$FIXTURE/${command}.calls") <= $1)); }`;
    put(join(bin, command), `#!/bin/bash\n${start}\n${first}\n${body}\nexec "$REAL" "$@"\n`, 0o755);
  };
  for (const command of ['sacct', 'sbatch', 'scancel', 'scontrol', 'squeue']) wrap(command);
  const path = `${bin}:${dirname(process.execPath)}:/usr/bin:/bin`;
  const files = { '.profile': `PATH=${path}\n`, ...options.home };
  for (const [name, text] of Object.entries(files)) put(join(home, name), text.replaceAll('@BIN@', bin));
  put(
    join(folder, 'passwd'),
    `root:*:0:0::/:/bin/false\n${lab.userName}:${PASSWORD_HASH}:1000:1000::${home}:/bin/${options.shell ?? 'bash'}\n`,
  );
  put(join(folder, 'mounts.sh'), `ROOT=${root} FIXTURE=${folder}\n${options.mounts ?? ''}\n`);
  const sshd = [
    ...(options.sshd ?? []),
    ...(options.password ? ['PasswordAuthentication yes', 'PubkeyAuthentication no'] : []),
    `SetEnv "PATH=${options.path ?? path}"`,
    readFileSync(join(lab.directory, 'config/etc/ssh/sshd_config'), 'utf8'),
  ];
  put(join(folder, 'sshd_config'), sshd.join('\n').replaceAll('@HOME@', home));

  const port = nextPort++;
  const unshare = ['unshare', '--map-current-user', '--keep-caps', '--mount-proc', '--pid', '--fork', '--kill-child'];
  const script = readFileSync(join(repository, 'test/faults/login-node.sh'), 'utf8');
  put(join(folder, 'login-node.sh'), script);
  const server = startProcess(
    ...lab.commandOn('login', [...unshare, 'bash', join(folder, 'login-node.sh'), folder, `${port}`]),
  );
  await until(() => {
    if (server.child.exitCode !== null) throw new Error(`The login node did not start: ${server.stderr}`);
    return server.stdout && existsSync(join(folder, 'ssh.sock'));
  }, 'the login node to start');
  const namespace = server.stdout.trim();
  const link = await openLink(join(folder, 'ssh.sock'));
  cleanUpLater('test', async () => {
    await link.close();
    server.stdin.end();
    await server.ended;
  });

  const sshConfigFile = join(folder, 'ssh_config');
  const route = [...(options.ssh ?? []), 'HostName 127.0.0.1', `Port ${link.port}`];
  put(sshConfigFile, hostBlock('lab', lab.directory, route).replaceAll('@FIXTURE@', folder));
  const config = { ssh: { host: 'lab', configFile: sshConfigFile }, root };
  const laptop = (cluster = {}) => newUser({ ...lab, sshConfigFile }, { cluster: { ...config, ...cluster } });

  return {
    ...(await laptop()),
    /** The same account from another laptop, or with other settings. */
    laptop,
    folder,
    link,
    port,
    sshConfigFile,
    store: join(root, 'lab'),
    wrap,
    lines,
    calls: (command: string) => lines(`${command}.calls`),
    /** How often sshd has logged this. */
    logged: (pattern: RegExp) => lines('sshd.log').filter((line) => pattern.test(line)).length,
    /** A job command that appends a line to a file each time it runs. `lines(name)` reads that file. */
    recordingJob: (name: string, then = '') => ['bash', '-c', `echo "$SORTIE_RUN_ID" >>${folder}/${name}; ${then}`],
    /** Bash that blocks until the test calls `open(gate)`. */
    until: (gate: string) => `until [ -e ${folder}/${gate} ]; do sleep 0.3; done`,
    open: (gate: string) => put(join(folder, gate), ''),

    /** Runs one line of bash in the fixture's mount namespace. */
    async inside(command: string) {
      const before = server.stdout;
      server.stdin.write(`ROOT=${root}; ${command}\n`);
      await until(() => server.stdout !== before, command);
    },

    /** The processes on the login node, apart from the fixture's own. */
    processes: () =>
      processesIn(namespace).filter(({ command }) => !/^(sshd|socat|\/usr\/sbin\/sshd)|login-node\.sh/.test(command)),
  };
}

/** Lists until nothing new shows up, because a process may fork and end between the listing and the look at it. */
function processesIn(namespace: string) {
  const seen = new Map<string, ReturnType<typeof liveProcess>>();
  for (;;) {
    const fresh = readdirSync('/proc').filter((pid) => !seen.has(pid));
    if (fresh.length === 0) return [...seen.values()].filter((found) => found !== undefined);
    for (const pid of fresh) seen.set(pid, liveProcess(pid, namespace));
  }
}

function liveProcess(pid: string, namespace: string) {
  const read = (name: string) => readFileSync(`/proc/${pid}/${name}`, 'utf8');
  try {
    if (readlinkSync(`/proc/${pid}/ns/pid`) !== namespace) return undefined;
    const stat = read('stat').split(') ')[1].split(' ');
    if (stat[0] === 'Z') return undefined;
    // The command line is empty in the middle of an exec.
    const command = read('cmdline').replaceAll('\0', ' ') || read('comm');
    return { pid: Number(pid), command, began: Number(stat[19]) };
  } catch {
    return undefined;
  }
}

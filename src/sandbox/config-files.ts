import { isAbsolute } from 'node:path';
import bootScript from './boot.sh';
import { type ClusterOptions, nodes, systemPath, userName } from './cluster-options.js';
import { gresConf, slurmConf, slurmdbdConf } from './slurm-config.js';

/** The files that boot.sh reads, by path. */
export function configFiles(options: ClusterOptions): Record<string, string> {
  // sshd's config has no way to quote some characters.
  const folders = options.path.filter((folder) => isAbsolute(folder) && !/["\\\n]/.test(folder));
  const path = [...new Set(['/run/cluster/bin', ...folders, ...systemPath])].join(':');
  const underTmp = [options.directory, options.home, ...folders, ...(options.visible ?? [])].flatMap(
    (folder) => /^\/tmp\/([^/]+)/.exec(folder)?.[1] ?? [],
  );
  const otherLogins = options.loginNodes === 2 ? ['login2'] : [];
  const hosts = ['login', ...nodes.map((node) => node.name), ...otherLogins];
  const files: Record<string, string[]> = {
    'boot.sh': [bootScript],
    layers: options.layers,
    system: options.system ? [options.system] : [],
    path: [path],
    'login-nodes': ['login', ...otherLogins],
    'shared-tmp': [...new Set(underTmp)],
    'idle-seconds': [String(Math.ceil(options.idleSeconds ?? 0))],
    ...(options.idleSeconds === undefined && { temporary: [] }),
    'etc/passwd': [
      'root:*:0:0::/root:/bin/bash',
      `${userName}:*:1000:1000::${options.home}:/bin/${options.shell ?? 'bash'}`,
      'nobody:*:65534:65534::/nonexistent:/bin/false',
    ],
    'etc/group': ['root:x:0:', `${userName}:x:1000:`, 'nogroup:x:65534:'],
    'etc/nsswitch.conf': ['passwd', 'group', 'hosts', 'services', 'protocols'].map((kind) => `${kind}: files`),
    'etc/hosts': ['127.0.0.1 localhost', ...hosts.map((host, index) => `10.77.0.${index + 1} ${host}`)],
    // /etc/profile resets the PATH.
    'etc/profile.d/zz-cluster.sh': ['IFS= read -r PATH </run/cluster/config/path'],
    'etc/ssh/ssh_config': ['Host login login2', '  IdentityFile /run/cluster/id'],
    'etc/ssh/sshd_config': override(sshdConf(path), options.sshdConf, /^\S+/),
    'etc/slurm/slurm.conf': override(slurmConf(options), options.slurmConf, /^(?:NodeName|PartitionName)=\S+|^[^=]+/i),
    'etc/slurm/gres.conf': options.gresConf ?? gresConf,
    ...(options.accounting && { 'etc/slurm/slurmdbd.conf': slurmdbdConf }),
    ...options.files,
  };
  const asText = (lines: string[]) => lines.map((line) => `${line}\n`).join('');
  return Object.fromEntries(Object.entries(files).map(([name, lines]) => [name, asText(lines)]));
}

/** Replaces each line that has the same key as one of `changes`, and adds the other changes. */
function override(lines: string[], changes: string[] = [], key: RegExp): string[] {
  const keyOf = (line: string) => key.exec(line)?.[0].toLowerCase();
  const changed = new Set(changes.map(keyOf));
  return [...lines.filter((line) => !changed.has(keyOf(line))), ...changes];
}

const sshdConf = (path: string) => [
  'HostKey /run/cluster/host_key',
  'AuthorizedKeysFile /run/cluster/id.pub .ssh/authorized_keys',
  'PidFile none',
  'UsePAM no',
  'StrictModes no',
  'PasswordAuthentication no',
  'KbdInteractiveAuthentication no',
  'PermitUserRC no',
  'PrintLastLog no',
  'PrintMotd no',
  'Subsystem sftp internal-sftp',
  `SetEnv "PATH=${path}"`,
  'LogLevel VERBOSE',
];

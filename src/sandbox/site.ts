import { isAbsolute } from 'node:path';
import bootScript from './boot.sh';

/** What differs between one local cluster and another. */
export interface Site {
  name: string;
  /** Holds the cluster's keys, logs and Slurm's state. */
  directory: string;
  home: string;
  /** Folders of unpacked packages, laid over /usr. */
  layers: string[];
  /** Searched for programs before the system's folders. */
  path: string[];
  /** More folders that every host sees, even under /tmp. */
  visible?: string[];
  /** Stop after this long unused. Left out, the cluster ends with this process, and its directory is deleted. */
  idleSeconds?: number;
  /** A folder whose usr and etc stand in for the machine's. */
  system?: string;
  shell?: string;
  accounting?: boolean;
  /** Lines that replace those with the same key, or are added. */
  slurmConf?: string[];
  sshdConf?: string[];
  /** Replaces the whole file. */
  gresConf?: string[];
}

export const userName = 'guest';
export const systemPath = ['/usr/local/bin', '/usr/bin', '/bin', '/usr/local/sbin', '/usr/sbin', '/sbin'];
export const nodes = [
  { name: 'cpu01', cpus: 16, memoryMb: 32000, gpus: [], features: ['avx2'] },
  { name: 'cpu02', cpus: 16, memoryMb: 32000, gpus: [], features: ['avx2'] },
  { name: 'gpu01', cpus: 16, memoryMb: 64000, gpus: ['a100:4'], features: ['nvlink'] },
  { name: 'gpu02', cpus: 16, memoryMb: 64000, gpus: ['a100:2', 'v100:2'], features: [] },
];

/** The files that boot.sh reads, by path. */
export function siteFiles(site: Site): Record<string, string> {
  // sshd's config has no way to quote some characters.
  const folders = site.path.filter((folder) => isAbsolute(folder) && !/["\\\n]/.test(folder));
  const path = [...new Set(['/run/cluster/bin', ...folders, ...systemPath])].join(':');
  const underTmp = [site.directory, site.home, ...folders, ...(site.visible ?? [])].flatMap(
    (folder) => /^\/tmp\/([^/]+)/.exec(folder)?.[1] ?? [],
  );
  const files: Record<string, string[]> = {
    'boot.sh': [bootScript],
    layers: site.layers,
    system: site.system ? [site.system] : [],
    path: [path],
    'shared-tmp': [...new Set(underTmp)],
    'idle-seconds': [String(Math.ceil(site.idleSeconds ?? 0))],
    ...(site.idleSeconds === undefined && { tethered: [] }),
    'etc/passwd': [
      'root:*:0:0::/root:/bin/bash',
      `${userName}:*:1000:1000::${site.home}:/bin/${site.shell ?? 'bash'}`,
      'nobody:*:65534:65534::/nonexistent:/bin/false',
    ],
    'etc/group': ['root:x:0:', `${userName}:x:1000:`, 'nogroup:x:65534:'],
    'etc/nsswitch.conf': ['passwd', 'group', 'hosts', 'services', 'protocols'].map((kind) => `${kind}: files`),
    'etc/hosts': [
      '127.0.0.1 localhost',
      ...['login', ...nodes.map((node) => node.name)].map((host, index) => `10.77.0.${index + 1} ${host}`),
    ],
    // /etc/profile resets the PATH.
    'etc/profile.d/zz-cluster.sh': ['IFS= read -r PATH </run/cluster/config/path'],
    'etc/ssh/ssh_config': ['Host login', '  IdentityFile /run/cluster/id'],
    'etc/ssh/sshd_config': override(sshdConf(path), site.sshdConf, /^\S+/),
    'etc/slurm/slurm.conf': override(slurmConf(site), site.slurmConf, /^(?:NodeName|PartitionName)=\S+|^[^=]+/i),
    'etc/slurm/gres.conf': site.gresConf ?? gresConf,
    ...(site.accounting && { 'etc/slurm/slurmdbd.conf': slurmdbdConf }),
  };
  return Object.fromEntries(Object.entries(files).map(([name, lines]) => [name, lines.map((l) => `${l}\n`).join('')]));
}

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

const slurmConf = (site: Site) => [
  `ClusterName=${site.name}`,
  'SlurmctldHost=login',
  `SlurmUser=${userName}`,
  `SlurmdUser=${userName}`,
  'AuthInfo=cred_expire=10',
  'StateSaveLocation=/run/cluster/slurm',
  'SlurmdSpoolDir=/run/local/slurmd',
  'SlurmctldPidFile=/run/local/slurmctld.pid',
  'SlurmdPidFile=/run/local/slurmd.pid',
  'SlurmctldLogFile=/run/cluster/log/slurmctld.log',
  'SlurmdLogFile=/run/cluster/log/slurmd-%n.log',
  'ProctrackType=proctrack/linuxproc',
  'TaskPlugin=task/none',
  'JobAcctGatherType=jobacct_gather/linux',
  'MpiDefault=none',
  'MailProg=/bin/true',
  'SelectType=select/cons_tres',
  'SelectTypeParameters=CR_Core_Memory',
  'DefMemPerCPU=256',
  'SlurmdParameters=config_overrides',
  'SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=2,bf_interval=2',
  'PreemptType=preempt/partition_prio',
  'PreemptMode=REQUEUE',
  'ReturnToService=2',
  'KillWait=5',
  'GresTypes=gpu',
  ...nodes.map(({ name, cpus, memoryMb, gpus, features }) =>
    [
      `NodeName=${name} CPUs=${cpus} RealMemory=${memoryMb}`,
      ...(gpus.length > 0 ? [`Gres=${gpus.map((gpu) => `gpu:${gpu}`).join(',')}`] : []),
      ...(features.length > 0 ? [`Features=${features.join(',')}`] : []),
    ].join(' '),
  ),
  'PartitionName=main Nodes=ALL Default=YES MaxTime=1-00:00:00 PriorityTier=2 PreemptMode=OFF',
  'PartitionName=gpu Nodes=gpu[01-02] MaxTime=04:00:00 PriorityTier=2 PreemptMode=OFF',
  'PartitionName=scavenge Nodes=ALL PriorityTier=1',
  ...(site.accounting ? accountingConf : []),
];

const accountingConf = [
  'AccountingStorageType=accounting_storage/slurmdbd',
  'AccountingStorageHost=login',
  'AccountingStorageTRES=gres/gpu',
  'AccountingStorageEnforce=associations,limits,qos',
];

const gresConf = [
  'NodeName=gpu01 Name=gpu Type=a100 File=/run/cluster/dev/gpu[0-3]',
  'NodeName=gpu02 Name=gpu Type=a100 File=/run/cluster/dev/gpu[0-1]',
  'NodeName=gpu02 Name=gpu Type=v100 File=/run/cluster/dev/gpu[2-3]',
];

const slurmdbdConf = [
  'DbdHost=login',
  `SlurmUser=${userName}`,
  'PidFile=/run/local/slurmdbd.pid',
  'LogFile=/run/cluster/log/slurmdbd.log',
  'StorageType=accounting_storage/mysql',
  'StorageHost=127.0.0.1',
  'StorageUser=root',
];

// A test cluster under User-Mode Linux, a kernel that runs as an ordinary program. virtual-machine.sh boots it.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hostBlock } from '../../src/sandbox/ssh-access.js';
import { cleanUpLater } from './cleanup.js';
import { unpackFromRelease } from './debian.js';
import { openLink } from './link.js';
import { runProcess } from './process.js';
import { repository } from './repository.js';
import type { SoftwareOptions } from './software.js';

export interface VirtualMachineOptions {
  /** More options for each host's NFS mount, such as `actimeo=600`. */
  nfsOptions?: string[];
  /** Root runs the controller, so the user, and `lab.sh` too, has no more rights in Slurm than on a real cluster. */
  ordinaryUser?: boolean;
}

type Options = SoftwareOptions & { slurmConf?: string[]; virtualMachine?: VirtualMachineOptions };

const slurmConf = [
  // Only root may make cgroups and limit devices.
  'SlurmdUser=root',
  'ProctrackType=proctrack/cgroup',
  'TaskPlugin=task/cgroup',
  'JobAcctGatherType=jobacct_gather/cgroup',
  // All hosts share one slow CPU.
  'MessageTimeout=60',
];

const cgroupConf = [
  'CgroupPlugin=cgroup/v2',
  'IgnoreSystemd=yes',
  'ConstrainRAMSpace=yes',
  'ConstrainSwapSpace=yes',
  'ConstrainDevices=yes',
];

/** Adds what a virtual machine needs to a cluster's options, and fetches its kernel. */
export async function inVirtualMachine<Given extends Options>(options: Given) {
  if (process.arch !== 'x64') throw new Error(`User-Mode Linux needs an x86-64 machine, and this is ${process.arch}.`);
  // Debian 13's kernel lacks seccomp mode, and takes several times as long to start a process.
  const kernel = await unpackFromRelease(process.env.SORTIE_TEST_KERNEL || 'forky', ['user-mode-linux']);
  const { ordinaryUser } = options.virtualMachine;
  return {
    ...options,
    slurm: options.slurm ?? '24',
    packages: ['nfs-kernel-server', 'kmod', ...(options.packages ?? [])],
    slurmConf: [...slurmConf, ...(ordinaryUser ? ['SlurmUser=root'] : []), ...(options.slurmConf ?? [])],
    files: {
      'extension.sh': [readFileSync(join(repository, 'test/support/virtual-machine.sh'), 'utf8')],
      kernel: [kernel],
      'nfs-options': [['vers=4.2', ...(options.virtualMachine.nfsOptions ?? [])].join(',')],
      'etc/slurm/cgroup.conf': cgroupConf,
    },
  };
}

/**
 * Returns a function that gives the command line to run `words` as the user on a host.
 * It goes through an sshd that is outside all hosts, over one connection that ends with the machine.
 */
export async function enterVirtualMachine(directory: string) {
  const link = await openLink(join(directory, 'admin.sock'));
  cleanUpLater('file', async () => void (await link.close()));
  const config = join(directory, 'ssh_config-admin');
  const sharing = ['ControlMaster auto', `ControlPath ${join(directory, 'admin.control')}`, 'ControlPersist yes'];
  writeFileSync(config, hostBlock('machine', directory, ['HostName 127.0.0.1', `Port ${link.port}`, ...sharing]));
  const ssh = ['-F', config, '-l', 'admin', 'machine'];
  const opened = await runProcess('ssh', [...ssh, 'true']);
  if (opened.code !== 0) throw new Error(`Cannot log in to the virtual machine: ${opened.stderr}`);

  return (node: string, words: string[]): [string, string[]] => {
    const nsenter = `exec nsenter --target="$(cat /run/cluster/hosts/${quote(node)})" --all --setuid=1000 --setgid=1000`;
    return ['ssh', [...ssh, nsenter, ...words.map(quote)]];
  };
}

const quote = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;

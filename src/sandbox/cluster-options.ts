// A cluster on this machine: what its caller may choose, and what is the same in every one.

/** What differs between one local cluster and another. */
export interface ClusterOptions {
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
  /** Default 1. The second is named login2, and its socket ssh2.sock. */
  loginNodes?: 1 | 2;
  /** More files for boot.sh's config folder, as lines by path. It sources `extension.sh` after its own functions. */
  files?: Record<string, string[]>;
}

export const userName = 'guest';
export const systemPath = ['/usr/local/bin', '/usr/bin', '/bin', '/usr/local/sbin', '/usr/sbin', '/sbin'];
export const nodes = [
  { name: 'cpu01', cpus: 16, memoryMb: 32000, gpus: [], features: ['avx2'] },
  { name: 'cpu02', cpus: 16, memoryMb: 32000, gpus: [], features: ['avx2'] },
  { name: 'gpu01', cpus: 16, memoryMb: 64000, gpus: ['a100:4'], features: ['nvlink'] },
  { name: 'gpu02', cpus: 16, memoryMb: 64000, gpus: ['a100:2', 'v100:2'], features: [] },
];

// What users write: a job, and a cluster's config.

import type { RuntimeName } from '../protocol/runtimes.js';
import type { Job } from './job-types.js';

export type * from './job-types.js';

export interface SshConfig {
  host: string;
  user?: string;
  port?: number;
  identityFile?: string;
  /** A public key (`ssh-ed25519 AAAA...`) that the host must present. */
  hostKey?: string;
  proxyJump?: string;
  proxyCommand?: string;
  configFile?: string;
}

/** One entry of the config's `clusters`. */
export interface ClusterConfig {
  /** An alias or `user@host[:port]`. Left out on a login node. */
  ssh?: string | SshConfig;
  preset?: string;
  /** Slurm's `--clusters`, for a cluster that is reached from another's login node. */
  slurmCluster?: string;
  root?: string;
  defaults?: Job;
  prolog?: string;
  gpus?: Record<string, string>;
  features?: Record<string, string>;
  container?: {
    runtime?: RuntimeName;
    mounts?: Record<string, string>;
    env?: Record<string, string>;
  };
  proxy?: string;
}

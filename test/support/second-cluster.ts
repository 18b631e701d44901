// Two Slurm clusters on one accounting daemon. They share the login node and the home folder.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ClusterOptions } from '../../src/sandbox/cluster-options.js';
import { slurmConf } from '../../src/sandbox/slurm-config.js';
import { repository } from './repository.js';

/** The login node's own cluster keeps cpu01 and gpu01. Only `--clusters far` reaches cpu02 and gpu02. */
export function withSecondCluster(options: ClusterOptions): ClusterOptions {
  const both = { ...options, accounting: true };
  const withNodes = (name: string, number: string) =>
    slurmConf({ ...both, name })
      .filter((line) => !line.startsWith('NodeName=') || line.split(' ')[0].endsWith(number))
      .map((line) => line.replace('gpu[01-02]', `gpu${number}`));
  const far = withNodes('far', '02').map((line) => line.replace(/\/slurm$|\/slurmctld(?=\.)/, '$&-far'));
  const files = {
    ...options.files,
    'etc/slurm/slurm.conf': withNodes(options.name, '01'),
    'etc/slurm-far/slurm.conf': [...far, 'SlurmctldPort=7817', 'SlurmdPort=7818'],
    'extension.sh': [readFileSync(join(repository, 'test/support/second-cluster.sh'), 'utf8')],
  };
  return { ...both, files };
}

import type { ClusterConfig } from './types.js';

const load = (modules: string) => `if command -v module >/dev/null; then module load ${modules}; fi`;

/** A cluster of the Digital Research Alliance of Canada. */
function alliance(site: string, modules: string, rest: ClusterConfig): ClusterConfig {
  return {
    ssh: { host: `${site}.alliancecan.ca` },
    prolog: load(modules),
    container: {
      runtime: 'apptainer',
      mounts: { '/scratch': '/scratch/$USER' },
      env: {
        APPTAINER_CACHEDIR: '$SCRATCH/.apptainer',
        APPTAINER_TMPDIR: '$SLURM_TMPDIR',
        APPTAINER_LOCALCACHEDIR: '$SLURM_TMPDIR',
      },
    },
    ...rest,
  };
}

/** Written from each site's public documentation, and not tried on the site. Names that need no mapping are left out. */
export const PRESETS: Record<string, ClusterConfig> = {
  mila: {
    ssh: {
      host: 'login.server.mila.quebec',
      port: 2222,
      hostKey: 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBTPCzWRkwYDr/cFb4d2uR6rFlUtqfH3MoLMXPpJHK0n',
    },
    prolog: load('singularity'),
    gpus: { 'a100-80gb': 'a100l' },
    container: {
      runtime: 'singularity',
      mounts: { '/scratch': '/network/scratch/${USER:0:1}/$USER' },
      env: { SINGULARITY_TMPDIR: '$SLURM_TMPDIR', SINGULARITY_LOCALCACHEDIR: '$SLURM_TMPDIR' },
    },
  },
  narval: alliance('narval', 'apptainer httpproxy', { features: { mig: 'a100mig' } }),
  beluga: alliance('beluga', 'apptainer httpproxy', { gpus: { v100: 'tesla_v100-sxm2-16gb' } }),
  cedar: alliance('cedar', 'apptainer', { gpus: { 'v100-32gb': 'v100l', 'p100-16gb': 'p100l' } }),
  graham: alliance('graham', 'apptainer', { proxy: 'login' }),
};

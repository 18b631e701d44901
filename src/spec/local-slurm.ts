import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const CONFIG_FILES = ['/etc/slurm/slurm.conf', '/etc/slurm-llnl/slurm.conf', '/run/slurm/conf/slurm.conf'];
const UNCONFIGURED = /Could not establish a configuration source|Unable to process configuration file/;

let isConfigured: boolean | undefined;

/** Whether this machine belongs to a cluster. A laptop may have Slurm's packages and no cluster behind them. */
export function hasSlurm(): boolean {
  const isOnPath = (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, 'sbatch')));
  if (!isOnPath) return false;
  if (process.env.SLURM_CONF || CONFIG_FILES.some((file) => existsSync(file))) return true;
  // The config may be under another prefix, or come from the controller. Only Slurm can tell.
  isConfigured ??= !UNCONFIGURED.test(
    spawnSync('scontrol', ['ping'], { encoding: 'utf8', timeout: 2000 }).stderr ?? '',
  );
  return isConfigured;
}

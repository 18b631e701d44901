import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';

/** The folder on this machine's PATH that holds Slurm's commands. */
function slurmFolder(): string | undefined {
  return (process.env.PATH ?? '').split(delimiter).find((folder) => {
    try {
      accessSync(join(folder, 'sbatch'), constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

/** The environment that an SSH session would start with. The caller's own environment must never reach a job. */
export function loginEnvironment(): NodeJS.ProcessEnv {
  const kept = ['HOME', 'USER', 'LOGNAME', 'SHELL', 'LANG', 'KRB5CCNAME', 'SLURM_CONF', 'SLURM_CONF_SERVER'];
  return {
    ...Object.fromEntries(kept.map((name) => [name, process.env[name]])),
    PATH: [slurmFolder(), '/usr/local/bin', '/usr/bin', '/bin'].filter(Boolean).join(':'),
  };
}

import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';

/** The folder on this machine's PATH that holds Slurm's commands. */
export function slurmFolder(): string | undefined {
  return (process.env.PATH ?? '').split(delimiter).find((folder) => {
    try {
      accessSync(join(folder, 'sbatch'), constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

/** What an SSH session would start with: the caller's own environment never reaches a job. */
export function loginEnvironment(): NodeJS.ProcessEnv {
  const kept = ['HOME', 'USER', 'LOGNAME', 'SHELL', 'LANG', 'KRB5CCNAME', 'SLURM_CONF', 'SLURM_CONF_SERVER'];
  return {
    ...Object.fromEntries(kept.map((name) => [name, process.env[name]])),
    PATH: [slurmFolder(), '/usr/local/bin', '/usr/bin', '/bin'].filter(Boolean).join(':'),
  };
}

// The components of a heterogeneous job go to sbatch as #SBATCH lines. On the command line, Slurm 22.05 lets one
// component's --mem leak into those before it. In both forms, a component without --mem takes that of the one before.
import { SortieError } from '../core/errors.js';

/** These variables override #SBATCH lines, and some sites set them as defaults. */
const VARIABLES: Record<string, string> = {
  '--account': 'SBATCH_ACCOUNT',
  '--constraint': 'SBATCH_CONSTRAINT',
  '--partition': 'SBATCH_PARTITION',
  '--qos': 'SBATCH_QOS',
  '--time': 'SBATCH_TIMELIMIT',
};

/** `options` has `:` between the components. `unset` names the variables that would override the script. */
export function heterogeneousScript(options: readonly string[]): { script: string; unset: string[] } {
  const lines = options.map((option) => `#SBATCH ${option === ':' ? 'hetjob' : quoteDirective(option)}\n`);
  return {
    script: `#!/bin/bash -p\n${lines.join('')}exec /bin/bash -p "$@"\n`,
    unset: [...new Set(options.flatMap((option) => VARIABLES[option.split('=')[0] ?? ''] ?? []))],
  };
}

/** sbatch reads these lines itself; to bash they are comments, as long as they stay one line. */
function quoteDirective(option: string): string {
  if (!/[\r\n]/.test(option)) return `"${option.replace(/["\\]/g, '\\$&')}"`;
  throw new SortieError('invalid_job', `The option ${option.split('=')[0]} holds a line break.`, {
    hint: 'Write its value on one line.',
  });
}

import type { SourceLocation } from './source-location.js';
import { quoted } from './source-location.js';

export function variableName(name: string, where: SourceLocation): string {
  if (/^[A-Za-z_]\w*$/.test(name) && name !== '__proto__') return name;
  // What follows an = may be a secret, so the error leaves it out.
  const shown = quoted(name.replace(/=.*/s, '=...'));
  throw where.keyError(
    `${shown} cannot be the name of a variable.`,
    'Use letters, digits and _, and do not start with a digit.',
  );
}

/** A sweep's names become variables, so they must not be ones that the job depends on. */
export function sweepName(name: string, where: SourceLocation): string {
  const ofShell = /^(PATH|HOME|USER|SHELL|PWD|IFS|UID|EUID|PPID|RANDOM|SECONDS|LINENO|GROUPS|SHELLOPTS|BASH\w*|_)$/;
  const ofJob = /^(LD_(PRELOAD|LIBRARY_PATH)|(SORTIE|SLURM)_\w*|(LOCAL_)?(RANK|WORLD_SIZE)|MASTER_(ADDR|PORT))$/;
  if (ofShell.test(name) || ofJob.test(name)) {
    const hint = `Give it another name, such as ${name.toLowerCase()}_value.`;
    throw where.keyError(`Sweep values become variables, and this one would replace ${name}.`, hint);
  }
  return variableName(name, where);
}

// The names of a sweep's axes and columns, and the variables that they become.

import type { SourceLocation } from '../validation/source-location.js';
import { quoted } from '../validation/source-location.js';

const OF_SHELL = /^(PATH|HOME|USER|SHELL|PWD|IFS|UID|EUID|PPID|RANDOM|SECONDS|LINENO|GROUPS|SHELLOPTS|BASH\w*|_)$/;
const OF_JOB = /^(LD_(PRELOAD|LIBRARY_PATH)|(SORTIE|SLURM)_\w*|(LOCAL_)?(RANK|WORLD_SIZE)|MASTER_(ADDR|PORT))$/;

export const isIdentifier = (text: string): boolean => /^[A-Za-z_]\w*$/.test(text);

export const isNumber = (text: string): boolean => /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text);

/**
 * `optimizer.lr` is `optimizer_lr`, and `16S` is `_16S`. A name with no ASCII letter or digit has no variable.
 * remote/job/task-values.sh has the same rule.
 */
export function variableOf(name: string): string | undefined {
  const variable = name.replace(/\W/gu, '_').replace(/^\d/, '_$&');
  return variable === name || /[^_]/.test(variable) ? variable : undefined;
}

/** Checks one name. Its variable must not be one that the job depends on. */
export function sweepName(typed: string, where: SourceLocation): string {
  const name = typed.trim();
  const variable = variableOf(name) ?? '';
  if (OF_SHELL.test(variable) || OF_JOB.test(variable)) {
    const hint = `Give it another name, such as ${variable.toLowerCase()}_value.`;
    throw where.keyError(`Sweep values become variables, and this one would replace ${variable}.`, hint);
  }
  if (isNumber(name)) {
    const hint = 'Start it with a letter. If it is a value, put the values of its axis in a list: [1, 2].';
    throw where.keyError(`${quoted(name)} cannot be the name of a parameter, because it is a number.`, hint);
  }
  if (!name || name === '__proto__' || /[={}\\\p{Cc}]/u.test(name)) {
    const hint = 'A name is one line of text without =, {, } or \\.';
    throw where.keyError(`${quoted(name.replace(/=.*/s, '=...'))} cannot be the name of a parameter.`, hint);
  }
  return name;
}

/** Refuses two names that would be one variable. */
export function checkVariablesDiffer(names: readonly string[], where: SourceLocation): void {
  const owners = new Map<string, string>();
  for (const name of names) {
    const variable = variableOf(name) ?? name;
    const other = owners.get(variable);
    if (other === name) throw where.error(`Duplicate column ${name}.`, 'Keep one of them.');
    if (other !== undefined) {
      const message = `${quoted(other)} and ${quoted(name)} would both be the variable ${variable}.`;
      throw where.error(message, 'Rename one of them.');
    }
    owners.set(variable, name);
  }
}

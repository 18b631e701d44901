// What it means for one run to wait for another. The client, the submitter and the starting job all use this table.

interface Rule {
  /** Slurm's dependency type, where the needed run is one Slurm job or array. */
  slurmType: string;
  /** The type where it is several. */
  slurmTypeForSeveral: string;
  /** The result of the needed run after which the waiting run must not start. */
  unmetBy?: 'success' | 'failure';
  /** Each task waits for the task that it is paired with, not for the whole run. */
  perTask?: boolean;
}

export const dependencyRules = {
  success: { slurmType: 'afterok', slurmTypeForSeveral: 'afterok', unmetBy: 'failure' },
  // Slurm cannot say "any of these failed", so with several jobs the starting job decides.
  failure: { slurmType: 'afternotok', slurmTypeForSeveral: 'afterany', unmetBy: 'success' },
  end: { slurmType: 'afterany', slurmTypeForSeveral: 'afterany' },
  each: { slurmType: 'aftercorr', slurmTypeForSeveral: 'aftercorr', unmetBy: 'failure', perTask: true },
  // `each`, where the two sweeps are split into arrays differently or pair by id, so that Slurm cannot pair their tasks.
  'each-late': { slurmType: 'afterany', slurmTypeForSeveral: 'afterany', unmetBy: 'failure', perTask: true },
} as const satisfies Record<string, Rule>;

/** Those that a user can write. */
export const conditions = ['success', 'failure', 'end', 'each'] as const satisfies (keyof typeof dependencyRules)[];

/** Whether a run that has ended lets those start that wait for it under this condition. */
export function isMet(condition: keyof typeof dependencyRules, hasSucceeded: boolean): boolean {
  const { unmetBy }: Rule = dependencyRules[condition];
  return unmetBy !== (hasSucceeded ? 'success' : 'failure');
}

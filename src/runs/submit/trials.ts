// The answers of `sbatch --test-only`.

/** Estimates that are made one after another can be this far apart for no reason. */
const TIE_SECONDS = 2;

export interface Trial {
  /** In seconds since 1970. Absent if Slurm refuses the job. */
  startTime?: number;
  /** Where it would go, which the site may have changed. */
  partition?: string;
  text: string;
}

export const parseTrial = (text: string): Trial => ({
  text,
  startTime: Number(/to start at (\d+)/.exec(text)?.[1]) || undefined,
  partition: / in partition (\S+)/.exec(text)?.[1],
});

/** The index of the one that starts first. In a tie, their order decides. */
export function earliestOf(trials: readonly { startTime?: number }[]): number {
  const times = trials.map(({ startTime = Infinity }) => startTime);
  return times.findIndex((time) => time <= Math.min(...times) + TIE_SECONDS);
}

/** A job's PATH, or text that has it, without the folder of the run's own sbatch. Nothing else there is sortie's. */
export const withoutOwnSbatch = (text: string) => text.replace(/\/[^:\n]*\/runs\/[^/]+\/bin:/, '');

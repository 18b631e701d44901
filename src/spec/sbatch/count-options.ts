// The sbatch options that count a job's GPUs or ranks. Some sites accept only these, in place of the ones that sortie
// sends for the keys `gpus` and `ranks`. With the value `true`, an option gets its number from those keys.

export const GPU_OPTIONS = ['gpus', 'gpus-per-node', 'gpus-per-task'];
export const RANK_OPTIONS = ['ntasks', 'ntasks-per-node'];
export const COUNT_OPTIONS = [...GPU_OPTIONS, ...RANK_OPTIONS];

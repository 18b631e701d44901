// Slurm's output, where both sides depend on its form. The patterns must mean the same to JavaScript and `grep -E`.

/** What Slurm writes to a job's output when its own sampling finds too much memory in use. It then ends the job. */
export const MEMORY_LIMIT_PATTERN = /xceeded (job |step )?memory limit/;

/** The same, or what it writes when a step ends in which the kernel has killed a process for lack of memory. */
export const OUT_OF_MEMORY_PATTERN = new RegExp(`oom[-_]kill|Out Of Memory|${MEMORY_LIMIT_PATTERN.source}`);

/** What Slurm writes there when it ends a job or a step. */
export const JOB_ENDED_PATTERN = /\*\*\* (JOB|STEP) .* (CANCELLED|FAILED)/;

/** Why Slurm ended a job, by the words in that line. */
export const endReasons = {
  timeout: 'DUE TO TIME LIMIT',
  preempted: 'DUE TO PREEMPTION',
  node_failed: 'DUE TO NODE FAILURE',
  requeued: 'DUE TO JOB REQUEUE',
} as const;

/** Separates the fields of a row that may hold any text, such as a job's name. */
export const TEXT_SEPARATOR = '|~|';

/** The columns of the squeue listing: these with `|` between them, */
export const queueColumns = [
  'JobArrayID',
  'State',
  'RestartCnt',
  'exit_code',
  'SubmitTime',
  'StartTime',
  'EndTime',
  'NodeList',
  'Partition',
  'Account',
  'QOS',
  'Reason',
] as const;

/** and then these, each after TEXT_SEPARATOR. */
export const queueTextColumns = ['WorkDir', 'Name'] as const;

/** The columns of sacct's rows, with TEXT_SEPARATOR between them. */
export const accountingColumns = [
  'JobID',
  'State',
  'ExitCode',
  'Submit',
  'Start',
  'End',
  'NodeList',
  'WorkDir',
  'JobName',
] as const;

/** The same for what jobs and their steps held and used. */
export const usageColumns = [
  'JobID',
  'Start',
  'End',
  'ElapsedRaw',
  'TimelimitRaw',
  'NNodes',
  'NTasks',
  'AllocTRES',
  'TotalCPU',
  'MaxRSS',
  'Account',
  'WorkDir',
  'JobName',
] as const;

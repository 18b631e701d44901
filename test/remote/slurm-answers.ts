// What Slurm's commands print. Recorded from Slurm 22.05.8, except where a comment says otherwise.

export interface Answer {
  code?: number;
  stdout?: string;
  stderr?: string;
}

const failure = (...lines: string[]): Answer => ({ code: 1, stderr: `${lines.join('\n')}\n` });
const notSubmitted = (why: string) => `sbatch: error: Batch job submission failed: ${why}`;

export const sbatch = {
  queued: (slurmId: number): Answer => ({ stdout: `${slurmId}\n` }),
  badPartition: failure(
    'sbatch: error: invalid partition specified: nope',
    notSubmitted('Invalid partition name specified'),
  ),
  overLimit: failure(
    'sbatch: error: AssocMaxSubmitJobLimit',
    notSubmitted("Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"),
  ),
  timedOut: failure(notSubmitted('Socket timed out on send/recv operation')),
  controllerDown: failure(notSubmitted('Unable to contact slurm controller (connect failure)')),
  // Not recorded: this is the text of Slurm's error ESLURM_DEPENDENCY.
  badDependency: failure(notSubmitted('Job dependency problem')),
};

export const scontrol = {
  /** Cut down to the fields around the state, and the output file, which is in the folder of that run. */
  job: (state: string, reason = 'None', run = 'a'): Answer => ({
    stdout: `JobId=1 JobName=wrap JobState=${state} Reason=${reason} Requeue=1 StdOut=/s/runs/${run}/slurm.1.0.1.out\n`,
  }),
  /** Cut down likewise. Each step is its state, and the host and process of its srun. */
  steps: (...steps: [string, string][]): Answer => ({
    stdout: steps
      .map(([state, srun]) => `StepId=1.0 State=${state} Partition=main SrunHost:Pid=${srun} TresPerStep=cpu:1\n`)
      .join(''),
  }),
  forgotten: failure('slurm_load_jobs error: Invalid job id specified'),
};

export const squeue = {
  /** Each job is its id, its working folder, and perhaps its output file. */
  jobs: (...jobs: [string | number, string, string?][]): Answer => ({
    stdout: jobs
      .map(([id, folder, output = 'slurm.1.0.%j.out']) => `${id} PENDING Priority ${folder}/${output} job.sh\n`)
      .join(''),
  }),
  timedOut: failure('slurm_load_jobs error: Socket timed out on send/recv operation'),
};

const notKilled = (why: string) => `scancel: error: Kill job error on job id 1: ${why}`;

export const scancel = {
  done: {},
  alreadyEnded: failure(notKilled('Job/step already completing or completed')),
  forgotten: failure(notKilled('Invalid job id specified')),
  controllerDown: { ...failure(notKilled('Unable to contact slurm controller (connect failure)')), code: 8 },
};

const ended = (why: string) => `slurmstepd-cpu01: error: *** JOB 3 ON cpu01 CANCELLED AT 2026-01-05T17:43:02${why} ***`;

/** Lines of a job's output. The first two are recorded, and the others follow their form. */
export const messages = {
  cancelled: ended(''),
  requeued: ended(' DUE TO JOB REQUEUE'),
  timeout: ended(' DUE TO TIME LIMIT'),
  preempted: ended(' DUE TO PREEMPTION'),
  nodeFailed: ended(' DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS'),
  outOfMemory: 'slurmstepd-cpu01: error: Detected 1 oom-kill event(s) in StepId=3.batch.',
};

// Faults of Slurm's controller, for a cluster of the test's own.
import { type TestCluster, until } from '../support/cluster.js';

/** The controller forgets every job, and gives out ids from 1 again. */
export async function loseControllerState(lab: TestCluster) {
  await lab.stopController();
  await lab.sh('rm -rf /run/cluster/slurm/job_state* /run/cluster/slurm/hash.*');
  await lab.startController();
}

/** Submits a job as a user would without sortie. It stays pending, and so takes no node. Gives its id. */
export const submitPlainJob = async (lab: TestCluster, options = '--hold') =>
  (await lab.sh(`sbatch --parsable -o /dev/null -J plain ${options} --wrap 'sleep 600'`)).stdout.trim();

export const slurmStateOf = async (lab: TestCluster, slurmId: string) =>
  (await lab.sh(`squeue -h -t all -j ${slurmId} -o %T`)).stdout.trim();

export const untilQueueIsEmpty = (lab: TestCluster) =>
  until(async () => (await lab.sh('squeue -h')).stdout === '', 'an empty queue');

export async function limitSubmittedJobs(lab: TestCluster, most: number) {
  await lab.sh(`sacctmgr -i modify user $USER set MaxSubmitJobs=${most}`);
  const isKnown = async () =>
    (await lab.sh('scontrol show assoc_mgr flags=assoc')).stdout.includes(`MaxSubmitJobs=${most}(`);
  await until(isKnown, 'the limit');
}

import type { TestCluster } from './cluster.js';

const FIELDS = new Set(
  `JobName Account QOS Nice Requeue TimeLimit TimeMin Partition ExcNodeList ReqNodeList NumNodes NumCPUs NumTasks CPUs/Task
     TRES ReqTRES NtasksPerN:B:S:C MinCPUsNode MinMemoryNode MinMemoryCPU Features OverSubscribe Contiguous TresPerNode
     TresPerJob TresPerTask CpusPerTres MemPerTres MailUser MailType Comment HetJobOffset Dependency ArrayTaskId ArrayTaskThrottle`.split(
    /\s+/,
  ),
);

/** What Slurm holds about a job and its other components, less what must differ. It then cancels the job. */
export async function takeRequest(lab: TestCluster, id: string | number) {
  const { stdout } = await lab.sh(`scontrol show job ${id}; scancel ${id}`);
  const fields = stdout.split(/\s+(?=[A-Z][\w/:]*=)/).map((field) => field.trim());
  return fields.filter((field) => FIELDS.has(field.split('=')[0]));
}

// What a run's notifier is told, and what it asks Slurm for. remote/slurm/notifier.sh queues it.
import type { PlanLine } from '../protocol/plan.js';
import type { JobSpec } from '../spec/resolved.js';
import { componentsOf, placementOptions } from './options.js';
import type { RunInput } from './run-input.js';

/** The time is for the user's text, and for NFS to show the run's records. */
const SMALL_JOB = ['--nodes=1', '--ntasks=1', '--cpus-per-task=1', '--time=5', '--requeue'];
/** Where a site sets no default, a job that states no memory takes all that its node has. */
const LITTLE_MEMORY = '--mem-per-cpu=512M';

/** `queued` is the job with the site's names, or for a pipeline one of its jobs. */
export function notifierLines({ header, frozen }: RunInput, queued: JobSpec): PlanLine[] {
  const lines: PlanLine[] = [['pipeline', header.pipeline]];
  if (!frozen.notifier) return lines;
  const requests = requestsOf(queued).map((options) => [`--job-name=${header.id}:notify`, ...SMALL_JOB, ...options]);
  return [
    ...lines,
    ['part', Object.values(header.jobs ?? {})],
    // Its notifier must know that it has a shell's environment, and keep that from other runs.
    ['here', header.jobs && queued.here],
    ['notifier', [...new Set(requests.map((options) => options.join('\n')))]],
    ['notify_mail', frozen.notifier.mail],
  ];
}

/**
 * Slurm is offered each in turn. The run's own partition is known to take the user's jobs, but one with GPUs may refuse
 * a job without any, or hand out whole nodes. Some sites refuse any request for memory.
 */
function requestsOf(job: JobSpec): string[][] {
  const own = placementOptions(job);
  const usesGpus =
    componentsOf(job).some(({ gpus }) => gpus) || Object.keys(job.sbatch).some((name) => /^(gpus|gres)/.test(name));
  const siteDefault = own.filter((option) => option.startsWith('--account='));
  const places = usesGpus ? [siteDefault, own] : [own, siteDefault];
  return places.flatMap((options) => [[...options, LITTLE_MEMORY], options]);
}

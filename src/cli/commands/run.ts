import { placeJob } from '../../api/place-job.js';
import { JOB_FLAGS, jobFromFlags } from '../../spec/flags.js';
import { type Command, flag, repeatableFlag } from '../command.js';
import { find } from '../find-runs.js';
import {
  checkSbatchCommandFlags,
  endAsSbatch,
  SBATCH_COMMAND_FLAGS,
  type SbatchCommandFlags,
} from '../sbatch-command.js';
import { DETACH, explainInterruptedSubmission, SUBMIT_FLAGS, type SubmitFlags, submitOptions } from '../submission.js';
import { print, printJson } from '../terminal.js';

export default {
  arguments: ['[file]'],
  words: '[-- word...]',
  details:
    'The file is a job file, a batch script, a SkyPilot task or an Oumi job. CLUSTER:PATH is a batch script that ' +
    'lies on the cluster, and runs in its folder there. Without a file, sortie uses the ' +
    "project's sortie.yaml. The words after -- are the command to run, or the file's arguments. Ctrl-C detaches " +
    'and leaves the job running. With a batch script, any option of sbatch is a flag too, such as --array=2,7.',
  flags: [
    DETACH,
    flag('--dry-run', 'show the Slurm options, the script, the first tasks and the files, and submit nothing'),
    flag('--in <allocation>', 'queue the job inside an allocation from `sortie up`'),
    flag('--from <ref>', "take that run's frozen code and settings; flags and the words after -- change them"),
    repeatableFlag('--task <tasks>', 'with --from: only these tasks of that sweep, with the code that they had'),
    ...SUBMIT_FLAGS,
    ...SBATCH_COMMAND_FLAGS,
  ],
  jobFlags: JOB_FLAGS,
  takesSbatchFlags: true,
  makesSandbox: true,
  exitsWithJobCode: true,
  async action(context) {
    const { args, flags, clusters } = context;
    checkSbatchCommandFlags(flags);
    const stated = jobFromFlags(flags);
    const options = submitOptions(context, args[0]);
    Object.assign(options, { from: flags.from, task: flags.task });
    const allocation = flags.in === undefined ? undefined : await find(context, flags.in);
    if (allocation) options.in = allocation.run.id;
    const { cluster, job } = allocation
      ? { cluster: allocation.cluster, job: { ...stated, cluster: allocation.cluster.name } }
      : await placeJob(clusters, stated, options);
    if (flags.dryRun || flags.testOnly) {
      const plan = await cluster.plan(job, options);
      if (flags.json) return printJson(plan);
      const { describePlan } = await import('../show/plan.js');
      return print(describePlan(plan));
    }
    const submitted = cluster.submit(job, options).catch(explainInterruptedSubmission);
    // The code for following loads while the request is on its way.
    const [run, { followOrDetach }] = await Promise.all([submitted, import('../follow.js')]);
    return flags.parsable ? endAsSbatch(context, run) : followOrDetach(context, run);
  },
} satisfies Command<
  SubmitFlags & SbatchCommandFlags & { dryRun?: boolean; in?: string; from?: string; task?: string[] }
>;

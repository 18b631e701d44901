import { placeJob } from '../../place-job.js';
import { JOB_FLAGS, jobFromFlags } from '../../spec/flags.js';
import { type Command, flag } from '../command.js';
import { find } from '../refs.js';
import { DETACH, explainInterruptedSubmission, SUBMIT_FLAGS, type SubmitFlags, submitOptions } from '../submission.js';
import { print, printJson } from '../terminal.js';

export default {
  arguments: ['[file]'],
  words: '[-- word...]',
  details:
    "The file is a job file, a batch script, a SkyPilot task or an Oumi job; without one, the project's sortie.yaml " +
    "counts. Words after -- are the command, or the file's arguments. Ctrl-C detaches and leaves the job running.",
  flags: [
    DETACH,
    flag('--dry-run', 'show the options, script and files; change nothing'),
    flag('--in <allocation>', 'queue inside held nodes'),
    ...SUBMIT_FLAGS,
  ],
  jobFlags: JOB_FLAGS,
  makesSandbox: true,
  givesJobCode: true,
  async action(context) {
    const { args, flags, clusters } = context;
    const stated = jobFromFlags(flags);
    const options = submitOptions(context, args[0]);
    const holder = flags.in === undefined ? undefined : await find(context, flags.in);
    if (holder) options.in = holder.run.id;
    const { cluster, job } = holder
      ? { cluster: holder.cluster, job: { ...stated, cluster: holder.cluster.name } }
      : await placeJob(clusters, stated, options);
    if (flags.dryRun) {
      const plan = await cluster.plan(job, options);
      return flags.json ? printJson(plan) : print((await import('../show/plan.js')).describePlan(plan));
    }
    const submitted = cluster.submit(job, options).catch(explainInterruptedSubmission);
    const [run, { followOrDetach }] = await Promise.all([submitted, import('../follow.js')]);
    return followOrDetach(context, run);
  },
} satisfies Command<SubmitFlags & { dryRun?: boolean; in?: string }>;

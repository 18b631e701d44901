import type { RunStatus } from '../../client/types.js';
import { placeJob } from '../../place-job.js';
import { JOB_FLAGS, jobFromFlags } from '../../spec/flags.js';
import { type Command, type Context, flag } from '../command.js';
import { ifInterrupted } from '../exit.js';
import { rememberRuns } from '../recent-runs.js';
import { LIVE } from '../refs.js';
import { addresses } from '../show/run-report.js';
import { statusDisplay } from '../show/waiting.js';
import { roughly, secondsUntil } from '../show/words.js';
import { explainInterruptedSubmission, SUBMIT_FLAGS, type SubmitFlags, submitOptions } from '../submission.js';
import { note, oneLine, print, printJson, showLive } from '../terminal.js';
import { duration } from '../values.js';

export default {
  arguments: ['<name>', '[file]'],
  details:
    'It returns when every node is ready and setup has passed. The same name again gives the same allocation. ' +
    "Of the file's commands, only those of groups run.",
  flags: [
    flag('--idle <duration>', 'release the nodes after this long unused, or "never"; the default is 1h'),
    flag('-d, --detach', 'print the run id and return while it is queued'),
    ...SUBMIT_FLAGS,
  ],
  jobFlags: JOB_FLAGS.filter(({ flags }) => !/--(job-)?name /.test(flags)),
  makesSandbox: true,
  async action(context) {
    const { args, flags, clusters } = context;
    const idle = flags.idle === 'never' ? 'never' : duration('--idle', flags.idle);
    const options = submitOptions(context, args[1]);
    const stated = { ...jobFromFlags(flags), name: args[0] };
    const { cluster, job } = await placeJob(clusters, stated, options, (names) => holderAmong(context, names));
    const show = statusDisplay();
    let seen: RunStatus | undefined;
    const onStatus = (status: RunStatus) => {
      seen = status;
      show(status);
    };
    const allocation = await cluster.up(job, { ...options, idle, detach: flags.detach, onStatus }).catch((error) => {
      if (!seen) return explainInterruptedSubmission(error);
      return ifInterrupted(
        `Stopped waiting; ${seen.id} ${seen.state === 'pending' ? 'stays in the queue' : 'keeps its nodes'} on ${cluster.name}.`,
        `Wait again with the same command, or release it with \`sortie down ${seen.id}\`.`,
      )(error);
    });
    const status = allocation.snapshot;
    showLive(undefined);
    rememberRuns([status]);
    await (flags.json ? printJson(status) : print(flags.detach ? status.id : nodeLines(status)));
    note(describeHold(status));
  },
} satisfies Command<SubmitFlags & { idle?: string }>;

/** The cluster that has this allocation already, which a second `up` must find again. */
async function holderAmong({ args, clusters }: Context, names: readonly string[]): Promise<string | undefined> {
  const asked = names.map((name) =>
    clusters.askQuietly(name, (cluster, signal) => cluster.list({ name: args[0], state: LIVE, signal })),
  );
  const answers = await Promise.all(asked);
  return answers.find((answer) => !answer.error && answer.value.some(({ kind }) => kind === 'allocation'))?.name;
}

function nodeLines({ hosts = [], groups = {} }: RunStatus): string[] {
  const width = Math.max(...hosts.map(({ host }) => host.length));
  return [
    ...hosts.map(({ host, address }) => `${host.padEnd(width)}  ${address}`),
    ...Object.entries(groups).map(([name, workers]) => `${name}: ${addresses(workers)}`),
  ].map(oneLine);
}

function describeHold({ id, name, cluster, ready, idleSeconds, expiresAt }: RunStatus): string {
  const ends = [
    idleSeconds && `after ${roughly(idleSeconds)} idle`,
    expiresAt && `at the time limit in ${roughly(secondsUntil(expiresAt))}`,
    `by \`sortie down ${name}\``,
  ].filter(Boolean);
  const state = ready
    ? `is ready on ${cluster}. Use it with \`sortie exec ${name} -- COMMAND\``
    : `is queued on ${cluster}`;
  return `${id} ${state}.\nIts nodes are released ${ends.join(', or ')}.`;
}

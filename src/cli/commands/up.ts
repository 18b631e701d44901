import { placeJob } from '../../api/place-job.js';
import { JOB_FLAGS, jobFromFlags } from '../../spec/flags.js';
import { LIVE_STATES } from '../../state/run-states.js';
import type { RunStatus } from '../../state/types.js';
import { type Command, type Context, flag, overridableFlag } from '../command.js';
import { explainInterruption } from '../errors.js';
import { oneLine } from '../escapes.js';
import { checkedDuration } from '../flag-values.js';
import { rememberRuns } from '../recent-runs.js';
import { statusDisplay } from '../show/live-status.js';
import { describeWorkers } from '../show/run-report.js';
import { shortDuration, timeUntil } from '../show/time.js';
import { explainInterruptedSubmission, SUBMIT_FLAGS, type SubmitFlags, submitOptions } from '../submission.js';
import { note, print, printJson, setStatusLine } from '../terminal.js';

export default {
  arguments: ['<name>', '[file]'],
  details:
    'The command returns when every node is ready and the setup has passed. Running it again with the same name ' +
    'returns the same allocation. If the job file has groups, their commands are started; its other commands are ' +
    'not.',
  flags: [
    overridableFlag(
      '--idle <duration>',
      'release the nodes when they have been unused for this long, or "never"; the default is 1h',
    ),
    flag('-d, --detach', 'print the run id and return, without waiting for the nodes'),
    ...SUBMIT_FLAGS,
  ],
  // The name is an argument here.
  jobFlags: JOB_FLAGS.filter(({ flags }) => !/--(job-)?name /.test(flags)),
  makesSandbox: true,
  async action(context) {
    const { args, flags, clusters } = context;
    const idle = flags.idle === 'never' ? 'never' : checkedDuration('--idle', flags.idle);
    const options = submitOptions(context, args[1]);
    const stated = { ...jobFromFlags(flags), name: args[0] };
    const { cluster, job } = await placeJob(clusters, stated, options, (names) =>
      clusterWithAllocation(context, names),
    );
    const show = statusDisplay();
    let seen: RunStatus | undefined;
    const onStatus = (status: RunStatus) => {
      seen = status;
      show(status);
    };
    const allocation = await cluster.up(job, { ...options, idle, detach: flags.detach, onStatus }).catch((error) => {
      if (!seen) return explainInterruptedSubmission(error);
      const outcome = seen.state === 'pending' ? 'stays in the queue' : 'keeps its nodes';
      return explainInterruption(
        `Stopped waiting; ${seen.id} ${outcome} on ${cluster.name}.`,
        `Wait again with the same command, or release it with \`sortie down ${seen.id}\`.`,
      )(error);
    });
    const status = allocation.snapshot;
    setStatusLine(undefined);
    rememberRuns([status]);
    if (flags.json) await printJson(status);
    else await print(flags.detach ? status.id : nodeLines(status));
    note(describeAllocation(status));
  },
} satisfies Command<SubmitFlags & { idle?: string }>;

/** Of several clusters, the one that has this allocation already. A second `up` must go to the same one. */
async function clusterWithAllocation(
  { args, clusters }: Context,
  names: readonly string[],
): Promise<string | undefined> {
  const asked = names.map((name) =>
    clusters.askQuietly(name, (cluster, signal) => cluster.list({ name: args[0], state: LIVE_STATES, signal })),
  );
  const answers = await Promise.all(asked);
  return answers.find((answer) => !answer.error && answer.value.some(({ kind }) => kind === 'allocation'))?.name;
}

function nodeLines({ hosts = [], groups = {} }: RunStatus): string[] {
  const width = Math.max(...hosts.map(({ host }) => host.length));
  return [
    ...hosts.map(({ host, address }) => `${host.padEnd(width)}  ${address}`),
    ...Object.entries(groups).map(([name, workers]) => `${name}: ${describeWorkers(workers)}`),
  ].map(oneLine);
}

function describeAllocation({ id, name, cluster, ready, idleSeconds, expiresAt }: RunStatus): string {
  const ends = [
    idleSeconds && `after ${shortDuration(idleSeconds)} idle`,
    expiresAt && `at the time limit in ${timeUntil(expiresAt)}`,
    `by \`sortie down ${name}\``,
  ].filter(Boolean);
  const state = ready
    ? `is ready on ${cluster}. Use it with \`sortie exec ${name} -- COMMAND\``
    : `is queued on ${cluster}`;
  return `${id} ${state}.\nIts nodes are released ${ends.join(', or ')}.`;
}

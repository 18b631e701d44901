import type { Run } from '../client/api.js';
import type { RunStatus } from '../client/types.js';
import type { Context } from './command.js';
import { exitCodeOf, ifInterrupted } from './exit.js';
import { rememberRuns } from './recent-runs.js';
import { describeEnd } from './show/run-report.js';
import { showChanges } from './show/waiting.js';
import { errorColors, note, print, printJson, say, showLive, write } from './terminal.js';

/** What `run` and `retry` do once the job is queued. Resolves to the exit code. */
export async function followOrDetach(context: Context<{ detach?: boolean }>, run: Run): Promise<number> {
  const { flags, signal } = context;
  const queued = run.snapshot;
  showLive(undefined);
  rememberRuns([queued]);
  if (flags.detach) {
    await (flags.json ? printJson(queued) : print(run.id));
    return 0;
  }
  const attempt = queued.attempt > 1 ? `, attempt ${queued.attempt}` : '';
  const slurm = queued.slurmIds.length === 1 ? ` (Slurm job ${queued.slurmIds[0]})` : '';
  note(`Following ${run.id} on ${queued.cluster}${slurm}${attempt}. Ctrl-C detaches.`);
  const ended = await follow(run, flags.json ? process.stderr : process.stdout, signal).catch(explainDetached(run));
  // Only a detailed status has the hints and the last lines.
  const status = ended.state === 'completed' ? ended : await run.status({ signal });
  if (flags.json) await printJson(status);
  const wasPlain = status.kind === 'job' && !status.groups && status.nodes.length < 2 && !status.failure?.rank;
  for (const line of describeEnd(status, errorColors, { lastLines: !wasPlain })) say(line);
  return exitCodeOf(status);
}

export const explainDetached = ({ id }: Run) =>
  ifInterrupted(
    `Detached; ${id} carries on.`,
    `Follow it with \`sortie logs -f ${id}\`, or stop it with \`sortie cancel ${id}\`.`,
  );

async function follow(run: Run, output: NodeJS.WriteStream, signal: AbortSignal): Promise<RunStatus> {
  const copyLogs = async () => {
    for await (const chunk of run.logs({ follow: true, signal })) await write(chunk, output);
  };
  const [status] = await Promise.all([showChanges(run, signal), copyLogs()]);
  return status;
}

import { RunHandle } from '../api/run.js';
import type { LogOptions, Run } from '../api/types.js';
import { errorColors } from './colors.js';
import type { Context } from './command.js';
import { explainInterruption } from './errors.js';
import { withoutEscapes } from './escapes.js';
import { exitCodeOfRuns } from './exit-codes.js';
import { rememberRuns } from './recent-runs.js';
import { showStatusUntilDone } from './show/live-status.js';
import { describeEnd } from './show/run-report.js';
import { note, print, printJson, printToStderr, setStatusLine, write } from './terminal.js';

/** How much of the log's end is taken to be still on the screen. */
const SCREENFUL_BYTES = 4000;

/** Whose output is shown: that of the whole run, of the tasks and jobs that were just submitted, or none. */
type ShownLogs = 'all' | 'latest' | 'none';

/** What `run`, `retry` and `extend` do once the job is queued. Resolves to the exit code. */
export async function followOrDetach(
  { flags, signal }: Context<{ detach?: boolean }>,
  run: Run,
  logs: ShownLogs = 'all',
): Promise<number> {
  setStatusLine(undefined);
  rememberRuns([run.snapshot]);
  if (flags.detach) {
    await (flags.json ? printJson(run.snapshot) : print(run.id));
    return 0;
  }
  if (logs !== 'none') announceFollowing(run);
  const output = flags.json ? process.stderr : process.stdout;
  const copied = logs === 'none' ? '' : copyLog(run, output, { latest: logs === 'latest', signal });
  const following = Promise.all([showStatusUntilDone(run, signal), copied]);
  const [ended, onScreen] = await following.catch(explainDetached(run));

  // Only a detailed status has the hints and the last lines.
  const status = ended.state === 'completed' ? ended : await run.status({ signal });
  if (flags.json) await printJson(status);
  const lastLine = status.lastLines?.findLast((line) => line.trim()) ?? '';
  const isOnScreen = withoutEscapes(onScreen).includes(withoutEscapes(lastLine));
  for (const line of describeEnd(status, errorColors, { lastLines: !isOnScreen })) printToStderr(line);
  await RunHandle.noteLiveChildren(run, signal);
  return exitCodeOfRuns(status);
}

export const explainDetached = ({ id }: Run) =>
  explainInterruption(
    `Detached; ${id} carries on.`,
    `Follow it with \`sortie logs -f ${id}\`, or stop it with \`sortie cancel ${id}\`.`,
  );

function announceFollowing({ id, snapshot: { cluster, slurmIds, attempt } }: Run): void {
  const slurmJob = slurmIds.length === 1 ? ` (Slurm job ${slurmIds[0]})` : '';
  const laterAttempt = attempt > 1 ? `, attempt ${attempt}` : '';
  note(`Following ${id} on ${cluster}${slurmJob}${laterAttempt}. Ctrl-C detaches.`);
}

/** Copies the log to `output` until the run ends. Resolves to the last screenful. */
async function copyLog(run: Run, output: NodeJS.WriteStream, options: LogOptions): Promise<string> {
  let recent = Buffer.alloc(0);
  // By the first look at the logs, the attempt that was submitted may have failed already.
  // In a retried sweep, each task has reached another attempt.
  const { kind, attempt } = run.snapshot;
  const fromAttempt = kind === 'job' || attempt === 1 ? attempt : undefined;
  for await (const chunk of run.logs({ ...options, follow: true, fromAttempt })) {
    recent = Buffer.concat([recent.subarray(-SCREENFUL_BYTES), chunk.subarray(-SCREENFUL_BYTES)]);
    await write(chunk, output);
  }
  return recent.subarray(-SCREENFUL_BYTES).toString();
}

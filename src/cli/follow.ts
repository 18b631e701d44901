import type { Run } from '../client/api.js';
import type { Context } from './command.js';
import { exitCodeOf, ifInterrupted } from './exit.js';
import { rememberRuns } from './recent-runs.js';
import { describeEnd } from './show/run-report.js';
import { showChanges } from './show/waiting.js';
import { errorColors, note, print, printJson, say, showLive, withoutEscapes, write } from './terminal.js';

/** About a screenful. */
const RECENT_BYTES = 4000;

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
  const output = flags.json ? process.stderr : process.stdout;
  const { ended, onScreen } = await follow(run, output, signal).catch(explainDetached(run));
  // Only a detailed status has the hints and the last lines.
  const status = ended.state === 'completed' ? ended : await run.status({ signal });
  if (flags.json) await printJson(status);
  const lastLine = status.lastLines?.findLast((line) => line.trim());
  const lastLines = !withoutEscapes(onScreen).includes(withoutEscapes(lastLine ?? ''));
  for (const line of describeEnd(status, errorColors, { lastLines })) say(line);
  return exitCodeOf(status);
}

export const explainDetached = ({ id }: Run) =>
  ifInterrupted(
    `Detached; ${id} carries on.`,
    `Follow it with \`sortie logs -f ${id}\`, or stop it with \`sortie cancel ${id}\`.`,
  );

async function follow(run: Run, output: NodeJS.WriteStream, signal: AbortSignal) {
  let recent = Buffer.alloc(0);
  const copyLogs = async () => {
    for await (const chunk of run.logs({ follow: true, signal })) {
      recent = Buffer.concat([recent.subarray(-RECENT_BYTES), chunk.subarray(-RECENT_BYTES)]);
      await write(chunk, output);
    }
  };
  const [ended] = await Promise.all([showChanges(run, signal), copyLogs()]);
  return { ended, onScreen: recent.subarray(-RECENT_BYTES).toString() };
}

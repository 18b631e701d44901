// The options of sbatch that steer the command itself and not the job. `run` has them too, and its help leaves them out.
import type { Run } from '../api/types.js';
import { type Context, type Flag, flag } from './command.js';
import { usageError } from './errors.js';
import { exitCodeOfRuns } from './exit-codes.js';
import { rememberRuns } from './recent-runs.js';
import { print, printJson, setStatusLine } from './terminal.js';

export type SbatchCommandFlags = { parsable?: boolean; wait?: boolean; testOnly?: boolean };

export const SBATCH_COMMAND_FLAGS: Flag[] = [
  flag('--parsable', 'print the Slurm id, and return unless --wait is given'),
  flag('-W, --wait', 'wait for the end, which is the default'),
  flag('--test-only', 'the same as --dry-run'),
].map((each) => ({ ...each, hidden: true }));

export function checkSbatchCommandFlags({ wait, detach }: SbatchCommandFlags & { detach?: boolean }): void {
  if (wait && detach) throw usageError('--wait and --detach contradict each other.', 'Keep one of them.');
}

/** What `sbatch --parsable` does once the job is queued. Several ids are joined as --dependency takes them. */
export async function endAsSbatch({ flags, signal }: Context<SbatchCommandFlags>, run: Run): Promise<number> {
  setStatusLine(undefined);
  rememberRuns([run.snapshot]);
  await (flags.json ? printJson(run.snapshot) : print(run.snapshot.slurmIds.join(':') || run.id));
  return flags.wait ? exitCodeOfRuns(await run.wait({ signal })) : 0;
}

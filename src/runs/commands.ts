// The first release kept a run's command only in its description, which a listing does not read.
import { listedCommandOf } from '../plan/command-text.js';
import type { FrozenJob } from '../plan/records.js';
import { operations } from '../protocol/operations.js';
import { runFileNames } from '../protocol/store.js';
import { parseJson } from '../state/evidence.js';
import { commandOfPipeline } from '../state/status.js';
import type { RunStatus } from '../state/types.js';
import type { Agent } from '../transport/agent.js';
import type { RunReader } from './reader.js';

/** By the description's path. A description never changes, so a client that lists again need not ask again. */
const knownCommands = new WeakMap<Agent, Map<string, string | undefined>>();

/** Gives a `command` to those of the listed runs whose records lack it. */
export async function addOlderCommands(
  { agent, reader }: { agent: Agent; reader: RunReader },
  listed: readonly RunStatus[],
  signal: AbortSignal | undefined,
): Promise<void> {
  const older = listed
    .flatMap((run) => (run.jobs ? Object.values(run.jobs) : run))
    .flatMap((run) => {
      const view = reader.knowledge.stateOf(run.id);
      if (!view || view.damage || view.submission.command !== undefined) return [];
      return { run, path: `${run.id}/${runFileNames.frozenJob(view.submissionNumber)}` };
    });
  if (older.length === 0) return;

  const known = knownCommands.get(agent) ?? new Map<string, string | undefined>();
  knownCommands.set(agent, known);
  const paths = older.map(({ path }) => path).filter((path) => !known.has(path));
  const lines = paths.length > 0 ? await agent.call(operations.descriptions, { paths }, { signal }) : [];
  for (const line of lines) {
    const colon = line.indexOf(':');
    known.set(line.slice(0, colon), listedCommandOf(parseJson<FrozenJob>(line.slice(colon + 1))?.job ?? {}));
  }
  for (const { run, path } of older) setCommand(run, known.get(path));
  for (const run of listed) if (run.jobs) setCommand(run, commandOfPipeline(run.jobs));
}

function setCommand(run: RunStatus, command: string | undefined): void {
  if (command) run.command = command;
}

import { operations } from '../protocol/operations.js';
import { attemptFile } from '../protocol/store.js';
import { WHOLE_RUN } from '../state/evidence.js';
import type { UsageSample } from '../state/types.js';
import { joinSamples } from '../state/usage.js';
import type { Agent } from '../transport/agent.js';
import type { RunReader } from './reader.js';
import type { RunOrTask } from './refs.js';

/** The use of CPUs, memory and GPUs over time, in the latest attempt. */
export async function readSamples(
  { agent, reader }: { agent: Agent; reader: RunReader },
  { id, task }: RunOrTask,
  signal?: AbortSignal,
): Promise<UsageSample[]> {
  await reader.inspect([id], 'full', signal);
  const unit = reader.view(id).units.find((each) => each.task === (task ?? WHOLE_RUN));
  if (!unit?.record) return [];
  const patterns = [attemptFile(task, unit.record.number, 'usage.*')];
  return joinSamples(await agent.call(operations.lines, { run: id, patterns }, { signal }));
}

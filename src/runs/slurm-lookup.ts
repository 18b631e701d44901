// Asking Slurm about particular jobs, where the shared listing is not enough.
import { operations } from '../protocol/operations.js';
import { baseId, parseAccounting, parseShownJobs, RowIndex } from '../slurm/job-rows.js';
import { endingOfRow } from '../state/endings.js';
import type { Knowledge } from '../state/knowledge.js';
import type { Agent } from '../transport/agent.js';

/**
 * Asks the controller about jobs, and accounting about those that the controller has forgotten.
 * `tasks` are the Slurm ids of the array tasks that the answers should cover.
 */
export async function lookUpJobs(
  { agent, knowledge }: { agent: Agent; knowledge: Knowledge },
  slurmIds: readonly string[],
  tasks: readonly string[] = [],
): Promise<void> {
  const serial = knowledge.queue?.goodSerial ?? 0;
  const shown = parseLookups(await agent.call(operations.lookup, { slurmIds }));
  const forgotten = slurmIds.filter((id) => {
    const rows = shown.get(id);
    return rows && (rows.rows.length === 0 || tasks.some((task) => baseId(task) === id && !rows.get(task)));
  });
  const jobs = [...new Set(forgotten.map(baseId))];
  const accounting = jobs.length > 0 ? await askAccounting(agent, ['-j', jobs.join()]) : undefined;
  for (const id of slurmIds) {
    const accounted = forgotten.includes(id) ? accounting : undefined;
    // Accounting can go on calling a job running when the controller has lost it, so only its ended rows count.
    const ended = accounted?.rows.family(baseId(id)).filter(endingOfRow) ?? [];
    const rows = new RowIndex([...ended, ...(shown.get(id)?.rows ?? [])]);
    knowledge.learnLookup(id, { rows, complete: accounted?.failed === false, serial });
  }
}

/** The rows by the id that was asked about. An id is absent if the controller did not answer for it. */
function parseLookups(text: string): Map<string | undefined, RowIndex> {
  const sections = text.split(/^(?=#(?:job|forgotten) )/m).map((section) => section.split('\n'));
  return new Map(sections.map(([head = '', ...lines]) => [head.split(' ')[1], new RowIndex(parseShownJobs(lines))]));
}

/** A site that keeps no accounting gives no rows, and that is no failure. */
export async function askAccounting(
  agent: Agent,
  options: readonly string[],
  signal?: AbortSignal,
): Promise<{ failed: boolean; rows: RowIndex }> {
  const { outcome, body } = await agent.call(operations.accounting, { options }, { signal });
  return { failed: outcome === 'failed', rows: new RowIndex(parseAccounting(body.split('\n'))) };
}

// Asking Slurm about particular jobs, where the shared listing is not enough.
import { operations } from '../protocol/operations.js';
import { baseId, type JobRow, parseAccounting, parseShownJobs, RowIndex } from '../slurm/job-rows.js';
import { endingOfRow } from '../state/endings.js';
import type { Knowledge } from '../state/knowledge.js';
import { isRowOf, isWholeArray, type OwnJob } from '../state/slurm-answers.js';
import type { Agent } from '../transport/agent.js';
import { callRepeatedly } from '../transport/differences.js';

/** A job without a run is an external one. `tasks` are the Slurm ids of the array tasks that the answer should cover. */
export type JobQuestion = Partial<OwnJob> & { slurmId: string; tasks?: readonly string[] };

/** Asks the controller about jobs, and accounting about those that the controller has forgotten. */
export async function lookUpJobs(
  { agent, knowledge }: { agent: Agent; knowledge: Knowledge },
  jobs: readonly JobQuestion[],
): Promise<void> {
  const serial = knowledge.queue?.goodSerial ?? 0;
  const shown = parseLookups(await callRepeatedly(agent, operations.lookup, { jobs }));
  const ownRows = ({ run }: JobQuestion, rows: readonly JobRow[] = []) =>
    rows.filter((row) => !run || isRowOf(run, row));
  const forgotten = jobs.filter((job) => {
    const rows = new RowIndex(ownRows(job, shown.get(job.slurmId)));
    const mayLackTasks = job.run ? job.tasks?.some((task) => !rows.get(task)) : isWholeArray(job.slurmId, rows.rows);
    return shown.has(job.slurmId) && (rows.rows.length === 0 || mayLackTasks);
  });
  const ids = [...new Set(forgotten.map(({ slurmId }) => baseId(slurmId)))];
  // Otherwise accounting shows only the last job that had the id.
  const everyJobWithId = forgotten.some(({ run }) => run) ? ['--duplicates'] : [];
  const accounting = ids.length > 0 ? await askAccounting(agent, [...everyJobWithId, '-j', ids.join()]) : undefined;
  for (const job of jobs) {
    const accounted = forgotten.includes(job) ? accounting : undefined;
    const current = ownRows(job, shown.get(job.slurmId));
    // Accounting can go on calling a job running when the controller has lost it, so only its ended rows count.
    const ended = latestRows(ownRows(job, accounted?.rows.family(baseId(job.slurmId)))).filter(endingOfRow);
    // The two spell a range of tasks differently, so beside the controller's rows only single tasks are added.
    const known = new RowIndex(current);
    const isForgottenTask = ({ id }: JobRow) => /_\d+$/.test(id) && !known.get(id);
    const added = !job.run && current.length > 0 ? ended.filter(isForgottenTask) : ended;
    knowledge.learnLookup(job, {
      rows: new RowIndex([...added, ...current]),
      complete: accounted?.failed === false,
      isReused: current.length < (shown.get(job.slurmId)?.length ?? 0),
      serial,
    });
  }
}

/** Accounting has a row for each attempt. */
export function latestRows(rows: readonly JobRow[]): JobRow[] {
  const oldestFirst = rows.toSorted((a, b) => (a.submit ?? 0) - (b.submit ?? 0));
  return [...new Map(oldestFirst.map((row) => [row.id, row])).values()];
}

/** The rows by the id that was asked about. An id is absent if the controller did not answer for it. */
function parseLookups(text: string): Map<string | undefined, JobRow[]> {
  const sections = text.split(/^(?=#(?:job|forgotten) )/m).map((section) => section.split('\n'));
  return new Map(sections.map(([head = '', ...lines]) => [head.split(' ')[1], parseShownJobs(lines)]));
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

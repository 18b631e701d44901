import { baseId, parseAccounting, parseShownJobs, RowIndex } from '../slurm/job-rows.js';
import type { Site } from './site.js';
import { endingOfRow } from './state/endings.js';

/**
 * Asks the controller about jobs, and accounting about those that it has forgotten. `tasks` are the array tasks
 * that the answers should cover.
 */
export async function lookUp(site: Site, ids: readonly string[], tasks: readonly string[] = []): Promise<void> {
  const serial = site.knowledge.queue?.goodSerial ?? 0;
  const sections = (await site.link.request('op_lookup', ids)).split(/^(?=#(?:job|forgotten) )/m);
  const shown = new Map(
    sections.map((section) => {
      const [head = '', ...lines] = section.split('\n');
      return [head.split(' ')[1], new RowIndex(parseShownJobs(lines))];
    }),
  );
  const lacking = ids.filter((id) => {
    const rows = shown.get(id);
    return rows && (rows.rows.length === 0 || tasks.some((task) => baseId(task) === id && !rows.get(task)));
  });
  const accounts =
    lacking.length > 0 ? await askAccounting(site, ['-j', [...new Set(lacking.map(baseId))].join()]) : undefined;
  for (const id of ids) {
    const rows = shown.get(id)?.rows ?? [];
    const isLacking = lacking.includes(id);
    // Accounting can go on calling a job running when the controller has lost it.
    const ended = isLacking ? (accounts?.rows.family(baseId(id)).filter(endingOfRow) ?? []) : [];
    const failed = !shown.has(id) || (isLacking && accounts?.status === 'failed');
    site.knowledge.learnLookup(id, { rows: new RowIndex([...ended, ...rows]), complete: isLacking && !failed, serial });
  }
}

export async function askAccounting(
  site: Site,
  options: readonly string[],
  signal?: AbortSignal,
): Promise<{ status: 'ok' | 'none' | 'failed'; rows: RowIndex }> {
  const [head = '', ...lines] = (await site.link.request('op_accounting', options, { signal })).split('\n');
  return { status: head.split(' ')[1] as 'ok' | 'none' | 'failed', rows: new RowIndex(parseAccounting(lines)) };
}

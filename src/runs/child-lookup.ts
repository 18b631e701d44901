// Finding out how children have ended, once the controller no longer lists them.
import { RowIndex } from '../slurm/job-rows.js';
import { isRowOfChild } from '../state/children.js';
import { endingOfRow } from '../state/endings.js';
import type { Knowledge } from '../state/knowledge.js';
import { isSameJob } from '../state/slurm-answers.js';
import type { Child } from '../state/view.js';
import type { Agent } from '../transport/agent.js';
import { askAccounting, latestRows, lookUpJobs } from './slurm-lookup.js';

/** Their ids make one argument of sacct, and Linux limits that to 128 KiB. */
const MOST_IDS = 5000;
const MOST_SINGLE_LOOKUPS = 3;

/** One sacct call serves them all. The controller is asked only about the last few that accounting cannot explain. */
export async function lookUpChildren(
  services: { agent: Agent; knowledge: Knowledge },
  children: readonly Child[],
): Promise<void> {
  const { agent, knowledge } = services;
  const serial = knowledge.queue?.goodSerial ?? 0;
  const unexplained: string[] = [];
  let complete = true;
  for (let from = 0; from < children.length; from += MOST_IDS) {
    const records = children.slice(from, from + MOST_IDS).map(({ record }) => record);
    const ids = records.map(({ slurmId }) => slurmId);
    const accounting = await askAccounting(agent, ['--duplicates', '-j', ids.join()]);
    complete &&= !accounting.failed;
    for (const record of records) {
      const { slurmId } = record;
      const family = accounting.rows.family(slurmId);
      const first = family.find((row) => isRowOfChild(record, row));
      const listed = new RowIndex(knowledge.listedFamilyOf(slurmId));
      const accounted = latestRows(family.filter((row) => isSameJob(row, first)))
        .filter((row) => !listed.get(row.id))
        // A later attempt has a time of submission of its own.
        .map((row) => ({ ...row, submit: first?.submit }));
      if (listed.rows.length === 0 && !(accounted.length > 0 && accounted.every(endingOfRow))) {
        unexplained.push(slurmId);
        continue;
      }
      const rows = new RowIndex([...accounted.filter(endingOfRow), ...listed.rows]);
      knowledge.learnLookup({ slurmId }, { rows, complete, isReused: false, serial });
    }
  }

  const asked = unexplained.splice(-MOST_SINGLE_LOOKUPS).map((slurmId) => ({ slurmId }));
  if (asked.length > 0) await lookUpJobs(services, asked);
  // If the controller has any of those, the listing is wrong, and may be so about the others.
  complete &&= asked.every(({ slurmId }) => {
    const { rows, forgotten } = knowledge.externalJobRows(slurmId);
    return forgotten || (rows.length > 0 && rows.every(endingOfRow));
  });
  for (const slurmId of unexplained) {
    knowledge.learnLookup({ slurmId }, { rows: new RowIndex(), complete, isReused: false, serial });
  }
}

import type { PlanLine } from '../protocol/plan.js';
import type { Snapshot } from '../snapshot/index.js';

/** What has changed since the snapshot before. A sync of only a few edited files is quicker with these. */
export function editLines(snapshot: Snapshot | undefined): PlanLine[] {
  const { packs = [], previous, edited } = snapshot ?? {};
  return [
    ['previous', previous?.id],
    ['edited', edited],
    ['edited_pack', edited && packs.find(({ isNew }) => isNew)?.id],
  ];
}

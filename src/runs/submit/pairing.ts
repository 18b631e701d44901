// Pairs the tasks of a sweep that is being submitted with those of the sweeps that it needs `on: each`.
import { checkPairingByNumber, type NamedTable, type Pairs, pairById, pairsOf, partnerOf } from '../../plan/pairs.js';
import type { Dependency } from '../../plan/records.js';
import { isPerTask } from '../../state/dependencies.js';
import type { SubmitServices } from './services.js';

export interface NeededSweep {
  id: string;
  table: NamedTable;
  /** Its tasks that the same request submits. */
  submitted?: readonly number[];
}

export interface Pairing {
  /** By needed run. One whose tasks all pair by number is left out. */
  pairs: Record<string, Pairs>;
  /** The tasks whose partner is pruned, and which are therefore pruned from the start. */
  pruned: number[];
}

/** `isNew` is false where these rows have been paired before, as for a retry. */
export function pairTasks(
  { reader, note }: Pick<SubmitServices, 'reader' | 'note'>,
  own: { table: NamedTable; tasks: readonly number[]; isNew: boolean },
  neededSweeps: readonly NeededSweep[],
): Pairing {
  const pairs: Pairing['pairs'] = {};
  const pruned = new Set<number>();
  for (const { id, table, submitted } of neededSweeps) {
    const byId = pairById(own.table, table);
    if (!byId && own.isNew) checkPairingByNumber(own.table, table, note);
    const ofTasks = pairsOf(byId, own.tasks);
    if (ofTasks) pairs[id] = ofTasks;
    const needed = reader.knowledge.stateOf(id);
    if (ofTasks && own.isNew && (submitted || !needed?.done)) {
      const when = `so its tasks start when all of ${table.name} has ended`;
      note(`The ids of ${own.table.name} are not in the same rows as those of ${table.name}, ${when}.`);
    }
    const prunedPartners = new Set(needed?.units.filter((unit) => unit.pruned).map(({ task }) => task));
    for (const task of submitted ?? []) prunedPartners.delete(task);
    const lost = own.tasks.filter((task) => prunedPartners.has(partnerOf(ofTasks, task)));
    if (lost.length > 0) note(`${own.table.name} leaves out the tasks that are pruned in ${table.name}.`);
    for (const task of lost) pruned.add(task);
  }
  return { pairs, pruned: [...pruned].sort((a, b) => a - b) };
}

export const withPairs = (needs: readonly Dependency[], { pairs }: Pairing): Dependency[] =>
  needs.map(({ id, on }) => (isPerTask(on) && pairs[id] ? { id, on, pairs: pairs[id] } : { id, on }));

// Which of the runs that a run waits for has ended in the wrong way.
import { partnerOf } from '../plan/pairs.js';
import type { Dependency } from '../plan/records.js';
import { canBeUnmet, isMetBy, isPerTask, type SuspectDependency, unmetEnding } from './dependencies.js';
import type { Ending, Verdict } from './endings.js';
import { type RunEvidence, WHOLE_RUN } from './evidence.js';
import type { RunLookup } from './view.js';

/** Slurm also cancels a job whose dependency cannot be met. This says which dependency it is, and says it at once. */
export function verdictOnNeeds(
  evidence: RunEvidence,
  needs: readonly Dependency[],
  isQueued: boolean,
  lookup: RunLookup,
): Verdict | undefined {
  for (const dependency of needs) {
    const needed = lookup.stateOf(dependency.id);
    if (!needed?.done || isPerTask(dependency.on)) continue;
    // Slurm may know how a run ended that sortie does not.
    const isUnmet =
      needed.state === 'unknown' ? !isQueued && canBeUnmet(dependency.on) : !isMetBy(dependency.on, needed.state);
    if (!isUnmet) continue;
    return { ...unmetEnding([examine(evidence, dependency, WHOLE_RUN, lookup)]), time: needed.evidence.now };
  }
  return undefined;
}

/** For a unit that Slurm, or the job itself, ended for a dependency. `named` is the run that the job blamed. */
export function explainUnmet(
  {
    evidence,
    needs,
    task,
    named,
  }: { evidence: RunEvidence; needs: readonly Dependency[]; task: number; named?: string },
  lookup: RunLookup,
): Ending {
  const suspects = needs.filter(({ id, on }) => canBeUnmet(on) && id === (named ?? id));
  return unmetEnding(suspects.map((dependency) => examine(evidence, dependency, task, lookup)));
}

function examine({ header }: RunEvidence, dependency: Dependency, task: number, lookup: RunLookup): SuspectDependency {
  const needed = lookup.stateOf(dependency.id);
  const neededHeader = needed?.evidence.header;
  const isSibling = header?.pipeline !== undefined && header.pipeline === neededHeader?.pipeline;
  const neededTask = isPerTask(dependency.on) ? partnerOf(dependency.pairs, task) : undefined;
  const outcome = neededTask === undefined ? needed : needed?.units.find((unit) => unit.task === neededTask);
  // The needed run may have been retried since, and then its state says nothing about this cancel.
  const isUnmet = outcome?.done && !isMetBy(dependency.on, outcome.state);
  return {
    dependency,
    name: isSibling ? neededHeader.name : undefined,
    task: neededTask,
    endedAs: isUnmet ? outcome.state : undefined,
  };
}

// A resumed run has a log for each attempt, and only the latest is shown. The reader must not take that for the whole.
import { compressRanges } from '../../slurm/job-rows.js';
import { readAttempts } from '../../state/attempts.js';
import { WHOLE_RUN } from '../../state/evidence.js';
import { startedAttempts } from '../../state/ledger.js';
import type { RunView, Unit } from '../../state/view.js';
import { latestAttempt } from './select.js';

const MOST_RANGES = 8;

/** Undefined if the latest attempts are all there is. `tasks` are those whose logs are shown. */
export function describeEarlierAttempts(
  view: RunView,
  tasks: readonly number[] | undefined,
  follow: boolean,
): string | undefined {
  const { id } = view.evidence;
  if (view.parts.length > 0) {
    const resumed = view.parts.filter(([, part]) => describeEarlierAttempts(part, undefined, follow));
    const [first] = resumed;
    const names = resumed.map(([name]) => name).join(', ');
    return (
      first && `There are earlier attempts of ${names}. To see one: sortie logs ${first[1].evidence.id} --attempt N`
    );
  }

  const chosen = tasks && new Set(tasks);
  const resumed = view.units
    .filter(({ task, attempt }) => attempt > 1 && chosen?.has(task) !== false)
    .map((unit) => ({ task: unit.task, ...attemptsOf(view, unit, follow) }))
    .filter(({ earlier }) => earlier.length > 0);
  const [first, second] = resumed;
  if (!first) return undefined;
  const ofTask = first.task === WHOLE_RUN ? '' : ` --task ${first.task}`;
  const advice = `To see one: sortie logs ${id}${ofTask} --attempt ${first.earlier.at(-1)}`;
  if (second) {
    const ranges = compressRanges(resumed.map(({ task }) => task)).split(',');
    const listed = ranges.slice(0, MOST_RANGES).join(',') + (ranges.length > MOST_RANGES ? ' and others' : '');
    return `Tasks ${listed} have earlier attempts, which are not shown. ${advice}`;
  }
  const subject = first.task === WHOLE_RUN ? 'This is' : `For task ${first.task}, this is`;
  const earlier = first.earlier.length === 1 ? 'is 1 earlier attempt' : `are ${first.earlier.length} earlier attempts`;
  return `${subject} attempt ${first.shown}, and there ${earlier}. ${advice}`;
}

/** An attempt that never started has no log. */
function attemptsOf(view: RunView, unit: Unit, follow: boolean): { shown: number; earlier: number[] } {
  const { events, packedTasks } = view.evidence;
  const shown = latestAttempt(view, unit, follow);
  const started = [
    ...readAttempts(events.get(unit.task) ?? []).filter(({ start }) => start),
    ...startedAttempts(packedTasks, unit.task),
  ];
  const earlier = new Set(started.map(({ number }) => number).filter((number) => number < shown));
  return { shown, earlier: [...earlier].sort((a, b) => a - b) };
}

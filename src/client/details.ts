// The detailed status: tasks, attempts, usage, and for a failure the last lines and what to do next.
import { parseParams } from '../plan/plan-text.js';
import type { Frozen } from '../plan/records.js';
import { recogniseCause } from '../slurm/log-causes.js';
import { hintsFor } from './hints.js';
import { isSlurmId, knownStatus, knownView } from './observe.js';
import type { Site } from './site.js';
import { readAttempts } from './state/attempts.js';
import { parseJson, WHOLE_RUN } from './state/evidence.js';
import type { RunView, Unit } from './state/run-state.js';
import { defined, directoryOf, isoTime, reasonOf } from './state/status.js';
import type { RunStatus, TaskStatus } from './types.js';
import { sumUsage, usageOf } from './usage.js';

const LAST_LINES = 15;

export const unitFolder = (task: number): string => (task === WHOLE_RUN ? '' : `tasks/${task}/`);

/** For runs whose evidence was just read in detail. One more request fetches the ends of all failed logs. */
export async function detailedStatuses(site: Site, ids: readonly string[]): Promise<RunStatus[]> {
  const failures: { status: RunStatus; path: string }[] = [];
  const describe = (view: RunView, status: RunStatus): RunStatus => {
    const { evidence, units } = view;
    const job = parseJson<Frozen>(evidence.files.get(`job.${view.roundNumber}.json`)?.[0] ?? '')?.job;
    const [unit] = units;
    const whole = unit?.task === WHOLE_RUN ? unit : undefined;
    const tasks = unit && !whole ? tasksOf(site, view) : undefined;
    const jobs =
      status.jobs && view.parts.map(([name, part]) => [name, describe(part, status.jobs?.[name] as RunStatus)]);
    const usage = whole ? usageOf(view, whole) : tasks && sumUsage(tasks.flatMap((task) => task.usage ?? []));
    const attempts = whole && attemptsOf(view);
    const detailed = { ...status, ...defined({ job, tasks, usage, attempts, jobs: jobs && Object.fromEntries(jobs) }) };
    detailed.hints = hintsFor(detailed);
    const failed = units.find((each) => each.done && !/^(completed|cancelled)$/.test(each.state) && each.record?.start);
    if (failed) failures.push({ status: detailed, path: `runs/${evidence.id}/${failedLog(view, failed)}` });
    return detailed;
  };
  const statuses = ids.map((id) =>
    isSlurmId(id) ? knownStatus(site, id) : describe(knownView(site, id), knownStatus(site, id)),
  );
  const ends =
    failures.length > 0
      ? (
          await site.link.request(
            'op_ends',
            failures.map(({ path }) => path),
          )
        ).split('\0')
      : [];
  for (const [at, { status }] of failures.entries()) {
    const end = ends[at] ?? '';
    status.lastLines = lastLines(end);
    const known = status.state === 'failed' ? recogniseCause(end) : undefined;
    if (!known) continue;
    status.reason = `${status.reason} ${known.cause}`;
    status.hints?.unshift(known.hint);
  }
  return statuses;
}

export function tasksOf(site: Site, view: RunView): TaskStatus[] {
  const params = parseParams(view.evidence.files.get('params') ?? []);
  return view.units.map((unit) => ({
    index: unit.task,
    params: params.get(unit.task) ?? {},
    state: unit.state,
    exitCode: unit.exitCode,
    attempt: unit.attempt,
    directory: directoryOf(view, site.place, unit.task),
    reason: reasonOf(view, unit, site.place),
    startedAt: isoTime(unit.startedAt),
    endedAt: isoTime(unit.endedAt),
    ...defined({ usage: usageOf(view, unit) }),
  }));
}

function attemptsOf({ evidence }: RunView): RunStatus['attempts'] {
  return readAttempts(evidence.events.get(WHOLE_RUN) ?? []).flatMap(({ number, start, exit }) => {
    const times = { startedAt: isoTime(start?.time) as string, endedAt: isoTime(exit?.time) };
    return start ? [{ attempt: number, ...times, exitCode: exit?.code ?? null, nodes: start.nodes }] : [];
  });
}

/** The log of the rank that failed first; else the main log, unless the ranks had begun and have their own. */
function failedLog({ round }: RunView, { task, record }: Unit): string {
  const { culprit, exit, number } = record ?? {};
  const role = round.roles.find(({ name }) => name === (culprit?.group ?? 'main'));
  const hasRun = /^(exited|signalled|interrupted|lost|problem|checkpointed)$/.test(exit?.cause ?? 'lost');
  const name = role && role.log !== 'log' && hasRun ? `${role.log}.${culprit?.rank ?? 0}` : 'log';
  return `${unitFolder(task)}attempt.${number}/${name}`;
}

/** As a terminal would show them: of a progress bar, only its last state. */
function lastLines(text: string): string[] {
  const lines = text.replace(/[\r\n]+$/, '').split('\n');
  return text ? lines.slice(-LAST_LINES).map((line) => line.replace(/\r+$/, '').split('\r').at(-1) ?? '') : [];
}

import { slugOf } from '../plan/ids.js';
import { baseId, type RowIndex } from '../slurm/job-rows.js';
import { parseDuration } from '../spec/units.js';
import { rowOfNewChild } from '../state/children.js';
import { endingOfRow } from '../state/endings.js';
import { externalJobStatus } from '../state/external-job.js';
import { isAllDone } from '../state/families.js';
import { LIVE_STATES } from '../state/run-states.js';
import { isSameJob } from '../state/slurm-answers.js';
import type { RunStatus } from '../state/types.js';
import { childrenIn } from '../state/view.js';
import type { Agent } from '../transport/agent.js';
import { addOlderCommands } from './commands.js';
import type { ListQuery, RunReader } from './reader.js';
import { hasName, runInFolder, runOfNotifier } from './refs.js';
import { askAccounting } from './slurm-lookup.js';
import type { ListOptions } from './types.js';

/** How many ended runs, and how many ended external jobs, a plain listing shows. */
const RECENT = 20;
/** How far `all` reaches into accounting; sites limit the span of a query. */
const ALL_SECONDS = 365 * 86_400;

interface ListServices {
  agent: Agent;
  reader: RunReader;
  note(text: string): void;
}

export async function listRuns(services: ListServices, options: ListOptions = {}): Promise<RunStatus[]> {
  const { reader } = services;
  const { name, experiment, signal } = options;
  const states = options.state === undefined ? undefined : [options.state].flat();
  const since = options.since === undefined ? undefined : parseDuration(options.since);
  const onlyLive = states?.every((state) => LIVE_STATES.includes(state)) ?? false;
  const wantsHistory = !onlyLive && (options.all === true || since !== undefined);
  const wantsAllRuns = wantsHistory || (states !== undefined && !onlyLive);
  // Names and experiments select among sortie's runs alone.
  const isGeneral = name === undefined && experiment === undefined;

  let query: ListQuery = { selection: wantsAllRuns ? 'all' : 'recent' };
  if (name !== undefined) {
    query = { selection: onlyLive ? 'live' : 'name', filter: slugOf(name) };
  } else if (experiment !== undefined) {
    query = { selection: 'matching', filter: `"experiment":${JSON.stringify(experiment)}` };
  }
  const [report, history] = await Promise.all([
    reader.list(query, { signal, early: isGeneral }),
    isGeneral && wantsHistory ? readHistory(services, since ?? ALL_SECONDS, signal) : undefined,
  ]);

  // A purge may have taken a run's mark on the live list, or a pipeline's list of its jobs.
  const inSlurm = isGeneral ? runsInSlurm(reader) : [];
  const found = [...new Set([...(report.refs.get('list') ?? []), ...inSlurm])];
  // What this client remembers of them will not do: another may have removed them since the queue was listed.
  const unreported = [...new Set(inSlurm)].filter((id) => !report.runs.has(id));
  if (unreported.length > 0) await reader.inspect(unreported, 'brief', signal);
  const pipelines = isGeneral ? found.flatMap((id) => reader.pipelineOf(id) ?? []) : [];
  await reader.inspectUnseen(pipelines);

  const listed = [...new Set([...found, ...pipelines])]
    .filter((id) => name === undefined || hasName(reader, id, name))
    .flatMap((id) => reader.statusForList(id) ?? [])
    // The cluster also finds the runs that once had this experiment.
    .filter((run) => experiment === undefined || run.experiment === experiment);
  const ids = new Set(listed.map(({ id }) => id));
  const isShownInPipeline = ({ id }: RunStatus) => ids.has(reader.pipelineOf(id) ?? '');
  const matching = [
    ...listed.filter((run) => !isShownInPipeline(run)),
    ...(isGeneral ? withNewChildren(reader, listed, externalJobs(reader, history)) : []),
  ]
    .filter((run) => !states || states.includes(run.state))
    .filter((run) => since === undefined || wasLiveWithin(run, since));
  const shown = query.selection === 'recent' ? withoutOld(matching) : matching;
  await addOlderCommands(services, shown, signal);
  return shown.sort(newestFirst('submittedAt'));
}

function runsInSlurm(reader: RunReader): string[] {
  const rows = reader.knowledge.allRows?.rows ?? [];
  return rows.flatMap((row) => (endingOfRow(row) ? [] : (runInFolder(reader, row.workDir) ?? [])));
}

const wasLiveWithin = (run: RunStatus, seconds: number): boolean =>
  !isAllDone(run) || Date.parse(run.endedAt ?? run.submittedAt ?? '') >= Date.now() - seconds * 1000;

function withoutOld(all: readonly RunStatus[]): RunStatus[] {
  const ended = all.filter(isAllDone);
  const oldOnes = (some: RunStatus[]) => some.sort(newestFirst('endedAt')).slice(RECENT);
  const old = new Set([
    ...oldOnes(ended.filter(({ kind }) => kind === 'foreign')),
    ...oldOnes(ended.filter(({ kind }) => kind !== 'foreign')),
  ]);
  return all.filter((run) => !old.has(run));
}

/** Within one second, the higher Slurm id is the newer. */
function newestFirst(key: 'submittedAt' | 'endedAt') {
  const timeOf = (run: RunStatus) => Date.parse(run[key] ?? run.submittedAt ?? '') || 0;
  const slurmIdOf = (run: RunStatus) => Number.parseInt(run.slurmIds[0] ?? '0', 10);
  return (a: RunStatus, b: RunStatus) => timeOf(b) - timeOf(a) || slurmIdOf(b) - slurmIdOf(a);
}

async function readHistory({ agent, note }: ListServices, seconds: number, signal?: AbortSignal): Promise<RowIndex> {
  const { failed, rows } = await askAccounting(
    agent,
    ['--user=@USER@', `--starttime=now-${Math.ceil(seconds)}`],
    signal,
  );
  if (failed) {
    note(
      `Accounting on ${agent.clusterName} did not answer, so old jobs that were submitted without sortie are missing.`,
    );
  }
  return rows;
}

/** Adds the runs' children that are newer than the listing. */
function withNewChildren(reader: RunReader, runs: readonly RunStatus[], external: RunStatus[]): RunStatus[] {
  const shown = new Set(external.map(({ id }) => id));
  const children = runs.flatMap((run) => (run.childJobs ? childrenIn(reader.view(run.id)) : []));
  const records = new Map(children.filter(({ isNew }) => isNew).map(({ record }) => [record.slurmId, record]));
  const added = [...records]
    .filter(([id]) => !shown.has(id))
    .map(([id, record]) => ({
      ...externalJobStatus(id, [rowOfNewChild(record)], { stale: false }, reader.clusterInfo),
      reason: 'It has just been submitted.',
      directory: null,
    }));
  return [...external, ...added];
}

function externalJobs(reader: RunReader, history: RowIndex | undefined): RunStatus[] {
  const { queue, allRows } = reader.knowledge;
  const ids = new Set([...(allRows?.bases ?? []), ...(history?.bases ?? [])]);
  return [...ids].flatMap((id) => {
    const listed = allRows?.family(baseId(id)) ?? [];
    // The listing is newer than accounting, also about the range of an array's tasks that still wait.
    const accounted = (history?.family(id) ?? [])
      .filter((row) => listed.length === 0 || (!row.id.includes('[') && isSameJob(row, listed[0])))
      .filter((row) => !allRows?.get(row.id));
    const rows = [...listed, ...accounted];
    if (!rows[0] || runInFolder(reader, rows[0].workDir) || runOfNotifier(reader, rows[0].workDir)) return [];
    const { tasks: _, ...status } = externalJobStatus(id, rows, { stale: queue?.failed ?? false }, reader.clusterInfo);
    return [status];
  });
}

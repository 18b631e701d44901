// Reads what remote/agent/evidence.sh prints. No judgement is made here.
import type { Header, Round } from '../../plan/records.js';
import { type JobRow, parseQueue, RowIndex } from '../../slurm/job-rows.js';

export interface Queue {
  serial: number;
  /** The serial of the last listing that worked, which the rows are from. */
  goodSerial: number;
  failed: boolean;
  rows: RowIndex;
}

export interface Queued {
  /** `none` where the chunk was closed before any job had it. */
  jobId: string;
  /** Listings with a higher serial began after the job was queued. */
  serial: number;
  reason: string;
}

export interface RunEvidence {
  id: string;
  header?: Header;
  /** Its end is not on record yet. */
  live: boolean;
  /** A finished sweep whose tasks were left out, because its summary says it all. */
  summarised?: boolean;
  /** The login node's clock when this was read. */
  now: number;
  /** By number, from 1. */
  rounds: Map<number, Round & { time: number }>;
  /** By `ROUND.CHUNK`. */
  queued: Map<string, Queued>;
  journal: string[][];
  /** By task number; -1 for the run itself. */
  events: Map<number, string[][]>;
  /** Lines of the other files, by path in the run's folder. */
  files: Map<string, string[]>;
  lineCount: number;
}

export interface Report {
  queue?: Queue;
  runs: Map<string, RunEvidence>;
  /** The run ids that each reference means. */
  refs: Map<string, string[]>;
  /** By `RUN/PATH`. */
  logSizes: Map<string, number>;
}

export const WHOLE_RUN = -1;

export function parseReport(text: string): Report {
  const report: Report = { runs: new Map(), refs: new Map(), logSizes: new Map() };
  const lines = text.split('\n');
  let now = 0;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] as string;
    if (line.startsWith('./')) {
      addLine(report.runs, line);
      continue;
    }
    const [mark, first = '', ...rest] = line.split(' ');
    if (mark === '#now') now = Number(first);
    else if (mark === '#run') report.runs.set(first, emptyEvidence(first, now));
    else if (mark === '#live') Object.assign(report.runs.get(first) ?? {}, { live: true });
    else if (mark === '#summarised') Object.assign(report.runs.get(first) ?? {}, { summarised: true });
    else if (mark === '#ref') report.refs.set(first, rest.filter(Boolean));
    else if (mark === '#size') report.logSizes.set(rest.join(' '), Number(first));
    else if (mark === '#queue') {
      const from = at + 1;
      while (at < lines.length && !lines[at]?.startsWith('#end')) at++;
      const failed = rest[1] !== 'ok' || lines[at] === '#end late';
      report.queue = {
        serial: Number(first),
        goodSerial: Number(rest[2]),
        failed,
        rows: queueRows(lines.slice(from, at)),
      };
    }
  }
  return report;
}

/** A cancel of a job from elsewhere is noted in the listing, so that it shows before the next one. */
function queueRows(lines: string[]): RowIndex {
  const cancelled = lines.filter((line) => line.startsWith('#cancelled ')).flatMap((line) => line.split(' ').slice(1));
  const isCancelled = ({ id, state }: JobRow) =>
    /^(PENDING|RUNNING|SUSPENDED)$/.test(state) &&
    cancelled.some((each) => id === each || id.split(/[_+]/)[0] === each);
  return new RowIndex(
    parseQueue(lines).map((row) => (isCancelled(row) ? { ...row, state: 'CANCELLED', end: undefined } : row)),
  );
}

function emptyEvidence(id: string, now: number): RunEvidence {
  const empty = { rounds: new Map(), queued: new Map(), journal: [], events: new Map(), files: new Map() };
  return { id, now, live: false, lineCount: 0, ...empty };
}

function addLine(runs: Map<string, RunEvidence>, line: string): void {
  const slash = line.indexOf('/', 2);
  const colon = line.indexOf(':', slash);
  const run = runs.get(line.slice(2, slash));
  if (!run) return;
  const [path, text] = [line.slice(slash + 1, colon), line.slice(colon + 1)];
  const words = () => (text.endsWith(' ;') ? text.slice(0, -2).split(' ') : undefined);
  if (path.endsWith('events') || path === 'journal') {
    const record = words();
    if (!record) return;
    run.lineCount++;
    if (path === 'journal') run.journal.push(record);
    else append(run.events, path === 'events' ? WHOLE_RUN : Number.parseInt(path.slice('tasks/'.length), 10), record);
  } else if (path.startsWith('queued.')) {
    const [jobId, serial, reason = ''] = words() ?? [];
    if (jobId) run.queued.set(path.slice('queued.'.length), { jobId, serial: Number(serial), reason });
    run.lineCount++;
  } else if (path.startsWith('round.')) {
    const round = parseJson<Round>(text.slice(text.indexOf(' ')));
    if (round) run.rounds.set(Number(path.slice('round.'.length)), { ...round, time: Number.parseInt(text, 10) });
    run.lineCount++;
  } else {
    append(run.files, path, text);
    if (path === 'run.json') run.header = parseJson<Header>((run.files.get(path) ?? []).join('\n'));
  }
}

function append<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  lists.get(key)?.push(value) ?? lists.set(key, [value]);
}

export function parseJson<T>(text: string): T | undefined {
  try {
    return JSON.parse(text) as T;
  } catch {
    return undefined;
  }
}

export const latestRound = (run: RunEvidence): number => Math.max(1, ...run.rounds.keys());

// Parses the agent's report on runs. The evidence is only read here; unit-state.ts decides what it means.

import { expectItems } from '../core/frugal-heap.js';
import type { FrozenJob, RunHeader, Submission } from '../plan/records.js';
import type { ChildRecord, JobEvent, JournalEntry } from '../protocol/events.js';
import { childRecords, decode, decodeEvent, decodeJournalEntry, isWholeLine } from '../protocol/events.js';
import { parseUnitPath, parseWorkerFile, runFileNames, suffixAfter, type WorkerAttempt } from '../protocol/store.js';
import { baseId, type JobRow, parseQueue, RowIndex } from '../slurm/job-rows.js';
import { addLedgerLine, type PackedTasks } from './ledger.js';

/** The squeue listing that all of the user's clients share. */
export interface Queue {
  /** Counts the listings, so that an older one can be told from a newer one. */
  serial: number;
  /** The serial of the last listing that worked, which the rows are from. */
  goodSerial: number;
  failed: boolean;
  rows: RowIndex;
  /** The ids of the runs, and the numbers of the external jobs, whose rows it has. Without this, it has all. */
  scope?: string[];
}

/** A chunk that was handed to Slurm. */
export interface Queued {
  /** Slurm's id, or NO_JOB. */
  jobId: string;
  /** Listings with a higher serial began after the job was queued. */
  serial: number;
  /** Slurm's pending reason just after the submission. */
  reason: string;
}

export interface RunEvidence {
  id: string;
  /** False for a run that was asked about and is not there. */
  hasFolder: boolean;
  header?: RunHeader;
  /** It is on the live list: no client has finalized it yet. */
  live: boolean;
  /** A finished sweep whose tasks were left out, because its summary says it all. */
  summarised?: boolean;
  /** The login node's clock when this was read. */
  now: number;
  /** By number, from 1. */
  submissions: Map<number, Submission & { time: number }>;
  /** By `SUBMISSION.CHUNK`. */
  queued: Map<string, Queued>;
  journal: JournalEntry[];
  /** The jobs that it has submitted with sbatch, by Slurm id. */
  children: Map<string, ChildRecord>;
  /** By task number, or WHOLE_RUN. */
  events: Map<number, JobEvent[]>;
  /** Of a packed sweep. By `SUBMISSION.WORKER`. */
  workerEvents: Map<string, JobEvent[]>;
  /** The attempts of workers that have a ledger, by its path. */
  ledgers: Map<string, WorkerAttempt>;
  packedTasks: PackedTasks;
  /** Lines of the other files, by path in the run's folder. */
  files: Map<string, string[]>;
  /** The lines of the files that only grow, so that of two reports the later one has no fewer. */
  lineCount: number;
  /** It comes from a watch, which goes on adding to its maps. */
  isWatched?: boolean;
  /** From a watch: all that differs from its last report is the events of these tasks. */
  changedTasks?: ReadonlySet<number>;
}

export interface Report {
  queue?: Queue;
  runs: Map<string, RunEvidence>;
  /** The run ids that each reference means. */
  refs: Map<string, string[]>;
  /** By `RUN/PATH`. */
  logEnds: Map<string, LogEnd>;
}

/** How far a log has grown. */
export interface LogEnd {
  size: number;
  /** Its last few bytes, or none. */
  bytes: Buffer;
}

/** Stands in for the task number of a run that has no tasks. */
export const WHOLE_RUN = -1;

export const taskNumber = (task: number): number | undefined => (task === WHOLE_RUN ? undefined : task);

/** The job id of a chunk that was closed before any job had it. */
export const NO_JOB = 'none';

export function parseReport(text: string): Report {
  const report: Report = { runs: new Map(), refs: new Map(), logEnds: new Map() };
  const lines = text.split('\n');
  expectItems(lines.length);
  let now = 0;
  let ledger: { run?: RunEvidence; path: string } | undefined;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] as string;
    if (line.startsWith('./')) {
      addReportLine((id) => report.runs.get(id), line);
      continue;
    }
    if (line.startsWith('start ') || line.startsWith('end ')) {
      if (ledger?.run) addWorkerLine(ledger.run, ledger.path, line);
      continue;
    }
    const [mark, first = '', ...rest] = line.split(' ');
    if (mark === '#now') now = Number(first);
    else if (mark === '#run') report.runs.set(first, emptyEvidence(first, now));
    else if (mark === '#folder') Object.assign(report.runs.get(first) ?? {}, { hasFolder: true });
    else if (mark === '#live') Object.assign(report.runs.get(first) ?? {}, { live: true });
    else if (mark === '#summarised') Object.assign(report.runs.get(first) ?? {}, { summarised: true });
    else if (mark === '#ref') report.refs.set(first, rest.filter(Boolean));
    else if (mark === '==>') {
      const slash = first.indexOf('/');
      ledger = { run: report.runs.get(first.slice(0, slash)), path: first.slice(slash + 1) };
    } else if (mark === '#queue') {
      const from = at + 1;
      while (at < lines.length && !lines[at]?.startsWith('#end')) at++;
      const failed = rest[1] !== 'ok' || lines[at] === '#end late';
      report.queue = {
        serial: Number(first),
        goodSerial: Number(rest[2]),
        failed,
        rows: queueRows(lines.slice(from, at)),
        scope: lines[from]?.startsWith('#scope ') ? lines[from].split(' ').slice(1) : undefined,
      };
    }
  }
  // A run that was asked for by its id and not found is known to be gone.
  for (const [ref, ids] of report.refs) {
    const id = ref.slice('id:'.length);
    if (ref.startsWith('id:') && ids.length === 0) report.runs.set(id, emptyEvidence(id, now));
  }
  return report;
}

/** The agent notes the cancel of an external job in the listing, so that it shows before the next listing. */
function queueRows(lines: string[]): RowIndex {
  const cancelled = lines.filter((line) => line.startsWith('#cancelled ')).flatMap((line) => line.split(' ').slice(1));
  const isCancelled = ({ id, state }: JobRow) =>
    /^(PENDING|RUNNING|SUSPENDED)$/.test(state) && cancelled.some((each) => id === each || baseId(id) === each);
  return new RowIndex(
    parseQueue(lines).map((row) => (isCancelled(row) ? { ...row, state: 'CANCELLED', end: undefined } : row)),
  );
}

export function emptyEvidence(id: string, now: number): RunEvidence {
  const empty = { submissions: new Map(), queued: new Map(), journal: [], events: new Map(), files: new Map() };
  const packed = { workerEvents: new Map(), ledgers: new Map(), packedTasks: new Map() };
  return { id, now, hasFolder: false, live: false, lineCount: 0, children: new Map(), ...empty, ...packed };
}

/** Takes a line of the form `./RUN/PATH:TEXT`. */
export function addReportLine(runWithId: (id: string) => RunEvidence | undefined, line: string): void {
  const slash = line.indexOf('/', 2);
  const colon = line.indexOf(':', slash);
  const run = runWithId(line.slice(2, slash));
  if (run) addLine(run, line.slice(slash + 1, colon), line.slice(colon + 1));
}

/** Adds the next line of one of the run's files. If it can change the state of only one task, that task is returned. */
export function addLine(run: RunEvidence, path: string, text: string): number | undefined {
  if (path.startsWith('workers/')) return addWorkerLine(run, path, text);
  const { task = WHOLE_RUN, name } = parseUnitPath(path);
  const chunk = suffixAfter('queued.', path);
  const submissionNumber = suffixAfter('round.', path);

  if (name === runFileNames.events) {
    if (isWholeLine(text)) run.lineCount++;
    const event = decodeEvent(text);
    if (event) append(run.events, task, event);
    return taskNumber(task);
  }
  if (path === runFileNames.journal) {
    if (isWholeLine(text)) run.lineCount++;
    const entry = decodeJournalEntry(text);
    if (entry) run.journal.push(entry);
  } else if (suffixAfter('children.', path) !== undefined) {
    if (isWholeLine(text)) run.lineCount++;
    const child = decode(childRecords, text);
    if (child) run.children.set(child.slurmId, child);
  } else if (chunk !== undefined) {
    run.lineCount++;
    const [jobId, serial, reason = ''] = isWholeLine(text) ? text.split(' ').slice(0, -1) : [];
    if (jobId) run.queued.set(chunk, { jobId, serial: Number(serial), reason });
  } else if (submissionNumber !== undefined) {
    run.lineCount++;
    // The line is the time of the submission, then its JSON.
    const submission = parseJson<Submission>(text.slice(text.indexOf(' ')));
    if (submission?.chunks)
      run.submissions.set(Number(submissionNumber), { ...submission, time: Number.parseInt(text, 10) });
  } else {
    append(run.files, path, text);
    if (path !== runFileNames.header) return undefined;
    const header = parseJsonFile<RunHeader>(run, path);
    run.header = header?.format ? header : undefined;
  }
  return undefined;
}

function addWorkerLine(run: RunEvidence, path: string, text: string): number | undefined {
  if (isWholeLine(text)) run.lineCount++;
  const ledger = run.ledgers.get(path);
  if (ledger) return addLedgerLine(run.packedTasks, ledger, text);
  const file = parseWorkerFile(path);
  if (file?.name === 'ledger') {
    run.ledgers.set(path, file);
    return addLedgerLine(run.packedTasks, file, text);
  }
  const event = file?.name === runFileNames.events && decodeEvent(text);
  if (event) append(run.workerEvents, `${file.submission}.${file.worker}`, event);
  return undefined;
}

export const workerEventsOf = (run: RunEvidence, submissionNumber: number, worker: number): JobEvent[] =>
  run.workerEvents.get(`${submissionNumber}.${worker}`) ?? [];

/** Undoes `addLine` for a file that is neither events nor the journal, apart from `lineCount`. */
export function forgetFile(run: RunEvidence, path: string): void {
  run.files.delete(path);
  run.queued.delete(suffixAfter('queued.', path) ?? '');
  run.submissions.delete(Number(suffixAfter('round.', path)));
  if (path === runFileNames.header) run.header = undefined;
}

function append<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

export const parseJsonFile = <T>({ files }: RunEvidence, path: string): T | undefined =>
  parseJson<T>(files.get(path)?.join('\n') ?? '');

/** The job as it was submitted. Only a detailed report has it. */
export const frozenJobOf = (run: RunEvidence, submissionNumber: number): FrozenJob | undefined =>
  parseJsonFile<FrozenJob>(run, runFileNames.frozenJob(submissionNumber));

export function parseJson<T>(text: string): T | undefined {
  try {
    return JSON.parse(text) as T;
  } catch {
    return undefined;
  }
}

export const latestSubmissionNumber = (run: RunEvidence): number => Math.max(1, ...run.submissions.keys());

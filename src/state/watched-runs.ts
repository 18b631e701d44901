// Builds up the evidence of runs from the records of one watch, which remote/agent/watch-files.sh describes.
// A frame costs time for what is new in it, however many tasks the runs have.
import { addLine, addReportLine, emptyEvidence, forgetFile, type Report, type RunEvidence } from './evidence.js';

const NEWLINE = 10;

interface WatchedRun {
  evidence: RunEvidence;
  /** By path: the start of a line whose end has not come yet. */
  unfinished: Map<string, Buffer>;
  /** By path: what each small file adds to `lineCount`. */
  lineCounts: Map<string, number>;
  /** Since the last report. Undefined if something has changed that may concern every task. */
  changedTasks: Set<number> | undefined;
}

export class WatchedRuns {
  readonly #runs = new Map<string, WatchedRun>();

  /** `listing` is the text of the `queue` record, which the caller reads. */
  read(frame: Buffer): { report: Report; listing?: string } {
    const report: Report = { runs: new Map(), refs: new Map(), logEnds: new Map() };
    let listing: string | undefined;
    for (const { words, body } of recordsIn(frame)) {
      const [type, first = '', ...rest] = words;
      if (type === 'queue') listing = body.toString();
      // A copy of the bytes, so that the frame can be freed.
      else if (type === 'log') report.logEnds.set(rest.join(' '), { size: Number(first), bytes: Buffer.from(body) });
      else if (type === 'fresh') this.#runs.set(first, newRun(first));
      else if (type === 'lines') this.#addReportLines(body.toString());
      else if (type === 'run') report.runs.set(first, this.#finish(first, rest));
      else this.#addToFile(type, [first, ...rest].join(' '), body);
    }
    return { report, listing };
  }

  #addToFile(type: string | undefined, runPath: string, bytes: Buffer): void {
    const slash = runPath.indexOf('/');
    const run = this.#runs.get(runPath.slice(0, slash));
    if (run && type === 'more') append(run, runPath.slice(slash + 1), bytes);
    if (run && type === 'file') replace(run, runPath.slice(slash + 1), bytes.toString());
  }

  #addReportLines(text: string): void {
    for (const line of text.split('\n')) addReportLine((id) => this.#runs.get(id)?.evidence, line);
  }

  /** The maps in the result stay this watch's own, and later frames add to them. */
  #finish(id: string, [now, state]: string[]): RunEvidence {
    const run = this.#runs.get(id) ?? newRun(id);
    const { evidence, changedTasks } = run;
    run.changedTasks = new Set();
    const marks = { hasFolder: state !== 'gone', live: state === 'live', isWatched: true };
    return { ...evidence, ...marks, now: Number(now), changedTasks };
  }
}

function* recordsIn(frame: Buffer): Generator<{ words: string[]; body: Buffer }> {
  for (let start = 0, end = frame.indexOf(0); end >= 0; start = end + 1, end = frame.indexOf(0, start)) {
    const record = frame.subarray(start, end);
    const headEnd = record.includes(NEWLINE) ? record.indexOf(NEWLINE) : record.length;
    yield { words: record.toString('utf8', 0, headEnd).split(' '), body: record.subarray(headEnd + 1) };
  }
}

function newRun(id: string): WatchedRun {
  return { evidence: emptyEvidence(id, 0), unfinished: new Map(), lineCounts: new Map(), changedTasks: undefined };
}

function append(run: WatchedRun, path: string, added: Buffer): void {
  const unfinished = run.unfinished.get(path);
  const bytes = unfinished ? Buffer.concat([unfinished, added]) : added;
  const wholeLength = bytes.lastIndexOf(NEWLINE) + 1;
  // A copy, so that the frame can be freed.
  if (wholeLength < bytes.length) run.unfinished.set(path, Buffer.from(bytes.subarray(wholeLength)));
  else run.unfinished.delete(path);
  for (const line of linesOf(bytes.toString('utf8', 0, wholeLength))) {
    const task = addLine(run.evidence, path, line);
    if (task === undefined) run.changedTasks = undefined;
    else run.changedTasks?.add(task);
  }
}

function replace(run: WatchedRun, path: string, text: string): void {
  const { evidence, lineCounts } = run;
  forgetFile(evidence, path);
  evidence.lineCount -= lineCounts.get(path) ?? 0;
  const countBefore = evidence.lineCount;
  for (const line of linesOf(text)) addLine(evidence, path, line);
  lineCounts.set(path, evidence.lineCount - countBefore);
  run.changedTasks = undefined;
}

function linesOf(text: string): string[] {
  const lines = text.split('\n');
  if (lines.at(-1) === '') lines.pop();
  return lines;
}

import { sleep } from '../../core/abort.js';
import { SortieError } from '../../core/errors.js';
import { operations } from '../../protocol/operations.js';
import { attemptFile, runFolder, workerFile } from '../../protocol/store.js';
import { readAttempts } from '../../state/attempts.js';
import { type LogEnd, taskNumber } from '../../state/evidence.js';
import type { RunView, Unit } from '../../state/view.js';
import type { Agent } from '../../transport/agent.js';
import type { RunReader } from '../reader.js';
import type { LogRequest } from '../types.js';
import { PackedLogs } from './packed-logs.js';
import { Prefixer } from './prefix.js';
import { type Cursor, readRanges, readTail } from './read.js';
import { type LogSelection, type SelectedLog, selectLogs } from './select.js';

/** NFS can hide another host's writes for a minute. */
const LATE_WRITES_MS = 90_000;
/** A job that Slurm ended may still have left a record, which would be on its way. */
const LATE_RECORD_MS = 3000;
/** A wait so short that it gives exactly one more look. */
const ONE_MORE_LOOK_MS = 1;
const TAILS_AT_ONCE = 16;
const LOGS_IN_ONE_WRITE = 500;
const LONG_LOG_BYTES = 4096;

type Log = Cursor & SelectedLog;

export interface LogReaderServices {
  agent: Agent;
  reader: RunReader;
  note(text: string): void;
}

/** Reads the chosen logs of a run, or of a pipeline's jobs, and remembers how far it has come in each. */
export class LogReader {
  readonly #services: LogReaderServices;
  readonly #id: string;
  readonly #options: LogRequest;
  /** By run id. */
  readonly #selections = new Map<string, LogSelection>();
  /** By `RUN/PATH`; undefined for a file that is not wanted. */
  readonly #logs = new Map<string, Log | undefined>();
  /** By `RUN/PATH`: those that may not have been read to their end. So a change costs nothing for the other logs. */
  readonly #sizes = new Map<string, number>();
  /** By run id, for packed sweeps. */
  readonly #packed = new Map<string, PackedLogs>();
  /** By `RUN/PATH`. */
  readonly #slotLogSizes = new Map<string, number>();
  #prefixer: Prefixer | undefined;

  constructor(services: LogReaderServices, id: string, options: LogRequest) {
    this.#services = services;
    this.#id = id;
    this.#options = options;
  }

  get runIds(): string[] {
    return [...this.#selections.keys()];
  }

  /** Whether an unfinished line is waiting for its end. */
  get isHoldingLines(): boolean {
    return this.#prefixer?.isHolding ?? false;
  }

  /** Whether the chosen logs have stopped growing. */
  get isOver(): boolean {
    const { task, attempt = Infinity } = this.#options;
    const view = this.#services.reader.view(this.#id);
    const units = task === undefined ? view.units : view.units.filter((unit) => unit.task === task);
    return view.done || (units.length > 0 && units.every((unit) => unit.done || unit.attempt > attempt));
  }

  /** For a follower, once the logs are selected. */
  readonly onGrowth = (path: string, end: LogEnd): void => {
    const log = this.#logAt(path);
    if (log) log.end = end;
    this.#learnSize(path, end.size);
  };

  /** Decides which logs are meant. The run's evidence must have been read. */
  async select(): Promise<void> {
    const view = this.#services.reader.view(this.#id);
    if (view.parts.length > 0) await this.#selectOfPipeline(view);
    else this.#selections.set(this.#id, selectLogs(view, this.#options));
    if ([...this.#selections.values()].some(({ isMerged }) => isMerged)) this.#prefixer = new Prefixer();
    for (const [id, { choosePacked }] of this.#selections) {
      if (choosePacked) this.#packed.set(id, new PackedLogs(this.#services.agent, choosePacked));
    }
    await this.#catchUpWithSizes();
  }

  /** A slot's log may have grown by the output of a task that the evidence does not have yet. */
  async #catchUpWithSizes(): Promise<void> {
    const { reader } = this.#services;
    const isLive = [...this.#packed.keys()].some((id) => !reader.view(id).done);
    if (isLive) await reader.inspect([this.#id], 'full', this.#options.signal);
  }

  async *#readPacked(tailLines?: number): AsyncGenerator<Buffer> {
    const { signal, follow } = this.#options;
    for (const [id, logs] of this.#packed) {
      logs.find(this.#services.reader.view(id).evidence, (path) => this.#slotLogSizes.get(`${id}/${path}`) ?? 0);
      // A hundred thousand short logs are not worth a write each.
      let parts: Buffer[] = [];
      for await (const [log, bytes] of logs.read({ signal, reconnectForever: follow }, tailLines)) {
        parts.push(...this.#withPrefix(log, bytes));
        if (parts.length < LOGS_IN_ONE_WRITE && bytes.length < LONG_LOG_BYTES) continue;
        yield Buffer.concat(parts);
        parts = [];
      }
      if (parts.length > 0) yield Buffer.concat(parts);
    }
  }

  async #selectOfPipeline({ parts, submission }: RunView): Promise<void> {
    const { task, rank, group, attempt, follow, latest } = this.#options;
    if ((task ?? rank ?? group ?? attempt) !== undefined) {
      const message = `${this.#id} is a pipeline, so tasks, ranks, groups and attempts belong to its jobs.`;
      const hint = `Name one of them: ${parts.map(([, part]) => part.evidence.id).join(', ')}.`;
      throw new SortieError('usage', message, { hint });
    }
    const shown = latest ? parts.filter(([, part]) => part.submission.time >= submission.time) : parts;
    for (const [name, part] of shown)
      this.#selections.set(part.evidence.id, selectLogs(part, { follow, latest }, name));
    await this.measure(this.runIds);
  }

  /** Asks how large these runs' logs are now. `isRefreshed` says that the login node's cache has just been dropped. */
  async measure(runIds: readonly string[], { isRefreshed = false } = {}): Promise<void> {
    const operation = isRefreshed ? operations.logs : operations.freshLogs;
    const { task, signal } = this.#options;
    const measureRun = async (run: string) => {
      for (const line of await this.#services.agent.call(operation, { run, task }, { signal })) {
        const [, size, path] = /^ *(\d+) (.*\/.*)$/.exec(line) ?? [];
        if (path) this.#learnSize(`${run}/${path}`, Number(size));
      }
    };
    await Promise.all(runIds.map(measureRun));
  }

  async *readTails(lines: number): AsyncGenerator<Buffer> {
    const logs = this.#unread().map(([log]) => log);
    for (let at = 0; at < logs.length; at += TAILS_AT_ONCE) {
      const some = logs.slice(at, at + TAILS_AT_ONCE);
      const tails = await Promise.all(
        some.map((log) => readTail(this.#services.agent, log, lines, this.#options.signal)),
      );
      for (const [index, log] of some.entries()) yield* this.#withPrefix(log, tails[index] as Buffer);
    }
    yield* this.#readPacked(lines);
  }

  /** Reads what is known to be there. */
  async *read(): AsyncGenerator<Buffer> {
    const { signal, follow } = this.#options;
    for await (const [log, bytes] of readRanges(this.#services.agent, this.#unread(), {
      signal,
      reconnectForever: follow,
    })) {
      yield* this.#withPrefix(log, bytes);
    }
    yield* this.#readPacked();
    const held = this.#prefixer?.flush(false);
    if (held?.length) yield held;
  }

  /** Reads each log up to the size that the exit record states. Without a record, the sizes as they are now must do. */
  async *readToEnd(): AsyncGenerator<Buffer> {
    const { agent, reader, note } = this.#services;
    const { signal } = this.#options;
    const began = Date.now();
    let hasNoted = false;
    for (let pause = 0; ; pause = Math.min(pause * 2 + 50, 2000)) {
      const recordWaitMs = this.#learnFinalSizes();
      yield* this.read();
      const isIncomplete = this.#hasUnread() && this.isOver;
      const waitMs = isIncomplete ? LATE_WRITES_MS : recordWaitMs;
      if (waitMs === 0 || (pause > 0 && Date.now() - began >= waitMs)) break;
      if (!hasNoted && Date.now() - began > LATE_RECORD_MS) {
        hasNoted = true;
        note(`${this.#id} has ended; waiting for the file system to show the rest of its log.`);
      }
      await sleep(pause, signal);
      await agent.call(operations.refresh, { runs: this.runIds }, { signal, reconnectForever: true });
      await Promise.all([reader.inspect([this.#id], 'full', signal), this.measure(this.runIds, { isRefreshed: true })]);
      await this.#catchUpWithSizes();
    }
    if (this.#hasUnread()) note(`The log of ${this.#id} is shorter than the job left it.`);
    const rest = this.#prefixer?.flush(true);
    if (rest?.length) yield rest;
  }

  /** Returns how long it is worth waiting for the exit records that are missing. */
  #learnFinalSizes(): number {
    let waitMs = 0;
    for (const id of this.runIds) {
      const view = this.#services.reader.view(id);
      for (const { submissionNumber: submission, task: worker, record } of view.workers) {
        for (const [name, size] of record?.exit?.logSizes ?? []) {
          this.#learnSize(
            `${id}/${workerFile({ submission, worker, attempt: record?.number ?? 0 }, name as 'log')}`,
            size,
          );
        }
      }
      for (const unit of view.units) {
        if (unit.isPacked && !view.evidence.events.has(unit.task)) continue;
        for (const { number, exit } of readAttempts(view.evidence.events.get(unit.task) ?? [])) {
          for (const [name, size] of exit?.logSizes ?? []) {
            this.#learnSize(`${id}/${attemptFile(taskNumber(unit.task), number, name as `log.${string}`)}`, size);
          }
        }
        waitMs = Math.max(waitMs, waitForExitRecordMs(view, unit));
      }
    }
    return waitMs;
  }

  #learnSize(path: string, size: number): void {
    const sizes = /^[^/]*\/workers\/.*\/log\.slot\./.test(path) ? this.#slotLogSizes : this.#sizes;
    sizes.set(path, Math.max(size, sizes.get(path) ?? 0));
  }

  #hasUnread(): boolean {
    return this.#unread().length > 0 || [...this.#packed.values()].some(({ hasUnread }) => hasUnread);
  }

  /** The wanted logs that have more to read, in the order of showing, each with its size. */
  #unread(): [Log, number][] {
    const unread: [Log, number][] = [];
    for (const [path, size] of this.#sizes) {
      const log = this.#logAt(path);
      if (log && log.offset < size) unread.push([log, size]);
      else this.#sizes.delete(path);
    }
    return unread.sort(([a], [b]) => compareInOrder(a.sortKey, b.sortKey));
  }

  #logAt(path: string): Log | undefined {
    if (!this.#logs.has(path)) this.#logs.set(path, this.#newLog(path));
    return this.#logs.get(path);
  }

  #newLog(path: string): Log | undefined {
    const { run, inner } = splitRunPath(path);
    const selected = this.#selections.get(run)?.match(inner);
    if (!selected) return undefined;
    const sortKey = [this.runIds.indexOf(run), ...selected.sortKey];
    return { prefix: selected.prefix, sortKey, path: `${runFolder(run)}/${inner}`, offset: 0 };
  }

  *#withPrefix(log: Pick<Log, 'prefix'>, bytes: Buffer): Generator<Buffer> {
    const output = this.#prefixer?.push(log, log.prefix, bytes) ?? bytes;
    if (output.length > 0) yield output;
  }
}

function splitRunPath(path: string): { run: string; inner: string } {
  const slash = path.indexOf('/');
  return { run: path.slice(0, slash), inner: path.slice(slash + 1) };
}

/** The first pair of numbers that differ decides. */
const compareInOrder = (a: number[], b: number[]): number =>
  a.map((each, at) => each - (b[at] ?? 0)).find(Boolean) ?? 0;

/** For when Slurm knows of an end that the job's record does not show yet. */
function waitForExitRecordMs({ evidence }: RunView, unit: Unit): number {
  if (unit.isPacked || !unit.done || unit.record?.exit || !unit.startedAt) return 0;
  const ageMs = (evidence.now - (unit.endedAt ?? 0)) * 1000;
  if (ageMs > 2 * LATE_WRITES_MS) return evidence.live ? ONE_MORE_LOOK_MS : 0;
  const { row } = unit.slurm;
  // These are also the exit codes of a job that could not be launched.
  const hasRun = unit.record !== undefined || ![1, 126, 127].includes(row?.exitCode ?? 1);
  // Such a job has surely written a record.
  const endedByItself = unit.state === 'completed' || (hasRun && unit.state === 'failed' && row?.signal === 0);
  if (endedByItself) return LATE_WRITES_MS;
  return evidence.live ? LATE_RECORD_MS : ONE_MORE_LOOK_MS;
}

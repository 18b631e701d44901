// The logs of a packed sweep's tasks. Each is a part of a slot's log, so many are read with one request.
import { runFolder, slotLogFile } from '../../protocol/store.js';
import type { RunEvidence } from '../../state/evidence.js';
import type { PackedAttempt } from '../../state/ledger.js';
import type { ReadOptions } from '../../transfer/pieces.js';
import type { Agent } from '../../transport/agent.js';
import { type Cursor, readRanges } from './read.js';

/** So much is held in memory at a time. A longer log is passed on as it comes. */
const GROUP_BYTES = 1024 * 1024;
/** Reading over a gap of this size costs less than another request. */
const GAP_BYTES = 16 * 1024;

export interface PackedLog extends Cursor {
  stop: number;
  prefix: string;
  task: number;
}

/** The prefix of a wanted attempt's lines. Undefined for one that is not wanted. */
export type ChooseAttempt = (task: number, attempt: number) => string | undefined;

export class PackedLogs {
  readonly #agent: Agent;
  readonly #choose: ChooseAttempt;
  /** By slot log: the end of what has been found in it. A slot runs one task after another. */
  readonly #foundUpTo = new Map<string, number>();
  /** By slot log: the task that may still add to it. */
  readonly #growing = new Map<string, { start: number; log: PackedLog }>();
  #unread: PackedLog[] = [];

  constructor(agent: Agent, choose: ChooseAttempt) {
    this.#agent = agent;
    this.#choose = choose;
  }

  get hasUnread(): boolean {
    return this.#unread.length > 0;
  }

  /** `sizeOf` a slot's log, by its path in the run's folder, must not be newer than the evidence. */
  find({ id, packedTasks }: RunEvidence, sizeOf: (path: string) => number): void {
    const found: [task: number, attempt: PackedAttempt, file: string, from: number, end: number][] = [];
    for (const [task, latest] of packedTasks) {
      for (let attempt: PackedAttempt | undefined = latest; attempt; attempt = attempt.earlier) {
        if (!attempt.worker || attempt.logEnd === attempt.logStart) continue;
        const file = slotLogFile(attempt.worker, attempt.slot);
        const from = Math.max(attempt.logStart, this.#foundUpTo.get(file) ?? 0);
        const end = attempt.logEnd ?? sizeOf(file);
        if (end > from) found.push([task, attempt, file, from, end]);
      }
    }
    found.sort(([a, first], [b, second]) => a - b || first.number - second.number);
    const paths = new Map<string, string>();
    for (const [task, attempt, file, offset, end] of found) {
      this.#foundUpTo.set(file, Math.max(end, this.#foundUpTo.get(file) ?? 0));
      const prefix = this.#choose(task, attempt.number);
      if (prefix === undefined) continue;
      if (!paths.has(file)) paths.set(file, `${runFolder(id)}/${file}`);
      // The same object goes on, since an unfinished line is held under it.
      const growing = this.#growing.get(file);
      const isKnown = growing?.start === attempt.logStart;
      const log = isKnown ? growing.log : { path: paths.get(file) as string, offset, stop: end, prefix, task };
      if (!isKnown || log.offset === log.stop) this.#unread.push(log);
      log.stop = end;
      if (attempt.logEnd === undefined) this.#growing.set(file, { start: attempt.logStart, log });
    }
  }

  /** What has been found, in the order of the tasks. With `tailLines`, only the last lines of each. */
  async *read(options: ReadOptions, tailLines?: number): AsyncGenerator<[PackedLog, Buffer]> {
    const logs = this.#unread;
    if (tailLines !== undefined) {
      const window = Math.max(GROUP_BYTES, tailLines * 1024);
      for (const log of logs) log.offset = Math.max(log.offset, log.stop - window);
    }
    for (const group of groupsOf(logs)) {
      const [first] = group;
      if (first && group.length === 1 && tailLines === undefined) {
        yield* readRanges(this.#agent, [[first, first.stop]], options);
        continue;
      }
      const spans = await this.#readSpans(group, options);
      for (const log of group) {
        const { start, bytes } = spans.get(log) as Span;
        const own = bytes.subarray(log.offset - start, log.stop - start);
        log.offset += own.length;
        yield [log, tailLines === undefined ? own : lastLinesOf(own, tailLines)];
      }
    }
    // The file system may show the rest later.
    this.#unread = logs.filter(({ offset, stop }) => offset < stop);
  }

  async #readSpans(logs: readonly PackedLog[], options: ReadOptions): Promise<Map<PackedLog, Span>> {
    const spanOf = new Map<PackedLog, Span>();
    const spans: Span[] = [];
    for (const log of logs.toSorted((a, b) => (a.path === b.path ? a.offset - b.offset : a.path < b.path ? -1 : 1))) {
      const { path, offset, stop } = log;
      const last = spans.at(-1);
      if (last?.path === path && offset - last.stop <= GAP_BYTES) last.stop = stop;
      else spans.push({ path, offset, start: offset, stop, parts: [], bytes: Buffer.alloc(0) });
      spanOf.set(log, spans.at(-1) as Span);
    }
    const ranges = spans.map((span) => [span, span.stop] as const);
    for await (const [span, part] of readRanges(this.#agent, ranges, options)) span.parts.push(part);
    for (const span of spans) span.bytes = Buffer.concat(span.parts.splice(0));
    return spanOf;
  }
}

/** Neighbouring logs in one file. */
interface Span extends Cursor {
  start: number;
  stop: number;
  parts: Buffer[];
  bytes: Buffer;
}

function* groupsOf(logs: readonly PackedLog[]): Generator<PackedLog[]> {
  let group: PackedLog[] = [];
  let bytes = 0;
  for (const log of logs) {
    if (group.length > 0 && bytes + log.stop - log.offset > GROUP_BYTES) {
      yield group;
      group = [];
      bytes = 0;
    }
    group.push(log);
    bytes += log.stop - log.offset;
  }
  if (group.length > 0) yield group;
}

function lastLinesOf(bytes: Buffer, lines: number): Buffer {
  let start = bytes.length;
  // The first search starts before the final newline.
  for (let left = lines; left > 0 && start > 0; left--) start = start < 2 ? 0 : bytes.lastIndexOf(10, start - 2) + 1;
  return bytes.subarray(start);
}

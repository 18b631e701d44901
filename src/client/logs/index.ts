import { sleep } from '../../abort.js';
import { SortieError } from '../../errors.js';
import type { LogOptions } from '../api.js';
import { unitFolder } from '../details.js';
import { inspect, isSlurmId, knownView } from '../observe.js';
import type { Site } from '../site.js';
import { readAttempts } from '../state/attempts.js';
import type { RunView } from '../state/run-state.js';
import { makeWatcher } from '../watcher.js';
import { HOLD_MS, Prefixer } from './prefix.js';
import { type Cursor, readRanges, readTail } from './read.js';
import { type Selected, type Selection, selectLogs } from './select.js';

/** NFS can hide another host's writes for a minute. */
const LATE_WRITES_MS = 90_000;
/** A job that Slurm ended may still have left a record, which would be on its way. */
const LATE_RECORD_MS = 3000;

type Log = Cursor & Selected;

/** The bytes of a run's logs. A follower ends after the last byte of the last attempt. */
export async function* readLogs(site: Site, id: string, options: LogOptions = {}): AsyncGenerator<Buffer> {
  if (isSlurmId(id)) return yield* (await import('./foreign.js')).readForeignLog(site, id, options);
  const { follow, signal } = options;
  const reader = new LogReader(site, id, options);
  await Promise.all([inspect(site, [id], 'full', signal), reader.measure([id])]);
  await reader.select();
  if (options.tail !== undefined) yield* reader.readTails(options.tail);
  if (follow && !reader.isOver) {
    const watcher = site.service(makeWatcher);
    const parts = reader.ids.filter((each) => each !== id).map((each) => watcher.subscribe(each, true));
    const subscription = watcher.subscribe(id, true);
    try {
      while (!reader.isOver) {
        yield* reader.read();
        await subscription.next(signal, reader.isHolding ? HOLD_MS : undefined);
      }
    } finally {
      for (const each of [subscription, ...parts]) each.close();
    }
  }
  yield* reader.readToEnd();
}

class LogReader {
  readonly #selections = new Map<string, Selection>();
  /** By `RUN/PATH`; undefined for a file that is not wanted. */
  readonly #logs = new Map<string, Log | undefined>();
  readonly #sizes = new Map<string, number>();
  #prefixer: Prefixer | undefined;

  constructor(
    readonly site: Site,
    readonly id: string,
    readonly options: LogOptions,
  ) {}

  get ids(): string[] {
    return [...this.#selections.keys()];
  }

  get isHolding(): boolean {
    return this.#prefixer?.isHolding ?? false;
  }

  get isOver(): boolean {
    const { task, attempt = Infinity } = this.options;
    const view = knownView(this.site, this.id);
    const units = view.units.filter((unit) => task === undefined || unit.task === task);
    return view.done || (units.length > 0 && units.every((unit) => unit.done || unit.attempt > attempt));
  }

  async select(): Promise<void> {
    const view = knownView(this.site, this.id);
    const { task, rank, group, attempt } = this.options;
    if (view.parts.length > 0 && (task ?? rank ?? group ?? attempt) !== undefined) {
      throw new SortieError(
        'usage',
        `${this.id} is a pipeline, so tasks, ranks, groups and attempts belong to its jobs.`,
        {
          hint: `Name one of them: ${view.parts.map(([, part]) => part.evidence.id).join(', ')}.`,
        },
      );
    }
    for (const [name, part] of view.parts)
      this.#selections.set(part.evidence.id, selectLogs(part, { follow: this.options.follow }, name));
    if (view.parts.length > 0) await this.measure(this.ids);
    else this.#selections.set(this.id, selectLogs(view, this.options));
    if ([...this.#selections.values()].some(({ isMerged }) => isMerged)) this.#prefixer = new Prefixer();
  }

  async measure(ids: readonly string[]): Promise<void> {
    const { task, signal } = this.options;
    const lists = ids.map(async (id) => {
      const lines = await this.site.link.request('op_logs', task === undefined ? [id] : [id, `${task}`], { signal });
      for (const [, size, path] of lines.matchAll(/^ *(\d+) (.*\/.*)$/gm)) this.#grow(`${id}/${path}`, Number(size));
    });
    await Promise.all(lists);
  }

  async *readTails(lines: number): AsyncGenerator<Buffer> {
    const logs = this.#unread();
    for (let at = 0; at < logs.length; at += 16) {
      const some = logs.slice(at, at + 16).map(([log]) => log);
      const tails = await Promise.all(some.map((log) => readTail(this.site, log, lines, this.options.signal)));
      for (const [index, log] of some.entries()) yield* this.#emit(log, tails[index] as Buffer);
    }
  }

  /** Reads what is known to be there. */
  async *read(): AsyncGenerator<Buffer> {
    const { signal, follow: patient } = this.options;
    for await (const [log, bytes] of readRanges(this.site, this.#unread(), { signal, patient }))
      yield* this.#emit(log, bytes);
    const held = this.#prefixer?.flush(false);
    if (held?.length) yield held;
  }

  /** The exit record states each log's size. Without one, the sizes as they are now must do. */
  async *readToEnd(): AsyncGenerator<Buffer> {
    const began = Date.now();
    for (let pause = 0, isNoted = false; ; pause = Math.min(pause * 2 + 50, 2000)) {
      const awaitedMs = this.#takeFinalSizes();
      yield* this.read();
      const isShort = this.#unread().length > 0 && this.isOver;
      const patience = isShort ? LATE_WRITES_MS : awaitedMs;
      if (patience === 0 || (pause > 0 && Date.now() - began >= patience)) break;
      if (!isNoted && Date.now() - began > LATE_RECORD_MS) {
        isNoted = true;
        this.site.note(`${this.id} has ended; waiting for the file system to show the rest of its log.`);
      }
      await sleep(pause, this.options.signal);
      await this.site.link.request('op_refresh', this.ids, { signal: this.options.signal, patient: true });
      await Promise.all([inspect(this.site, [this.id], 'full', this.options.signal), this.measure(this.ids)]);
    }
    if (this.#unread().length > 0) this.site.note(`The log of ${this.id} is shorter than the job left it.`);
    const rest = this.#prefixer?.flush(true);
    if (rest?.length) yield rest;
  }

  /** Returns how long it is worth waiting for exit records that are missing. */
  #takeFinalSizes(): number {
    let awaitedMs = 0;
    for (const view of this.ids.map((id) => knownView(this.site, id))) {
      for (const unit of view.units) {
        for (const { number, exit } of readAttempts(view.evidence.events.get(unit.task) ?? [])) {
          const folder = `${view.evidence.id}/${unitFolder(unit.task)}attempt.${number}`;
          for (const [name, size] of exit?.logSizes ?? []) this.#grow(`${folder}/${name}`, size);
        }
        awaitedMs = Math.max(awaitedMs, recordPatience(view, unit));
      }
    }
    return awaitedMs;
  }

  #grow(path: string, size: number): void {
    this.#sizes.set(path, Math.max(size, this.#sizes.get(path) ?? 0));
  }

  #unread(): [Log, number][] {
    const { logSizes } = this.site.knowledge;
    if (this.options.follow)
      for (const [path, size] of logSizes) if (this.#selections.has(runOf(path))) this.#grow(path, size);
    const rank = (path: string) => this.ids.indexOf(runOf(path));
    return [...this.#sizes]
      .flatMap(([path, size]): [Log, number][] => {
        if (!this.#logs.has(path)) {
          const found = this.#selections.get(runOf(path))?.match(path.slice(path.indexOf('/') + 1));
          this.#logs.set(
            path,
            found && { ...found, order: [rank(path), ...found.order], path: `runs/${path}`, offset: 0 },
          );
        }
        const log = this.#logs.get(path);
        return log && log.offset < size ? [[log, size]] : [];
      })
      .sort(([a], [b]) => a.order.map((each, at) => each - (b.order[at] as number)).find(Boolean) ?? 0);
  }

  *#emit(log: Log, bytes: Buffer): Generator<Buffer> {
    const output = this.#prefixer?.push(log, log.prefix, bytes) ?? bytes;
    if (output.length > 0) yield output;
  }
}

const runOf = (path: string) => path.slice(0, path.indexOf('/'));

/** Slurm knows of an end that the job's record does not show yet. A job that ended by itself has surely written one. */
function recordPatience({ evidence }: RunView, unit: RunView['units'][number]): number {
  if (!unit.done || unit.record?.exit || !unit.startedAt) return 0;
  const { row } = unit.sighting;
  // These are also the exit codes of a job that could not be launched.
  const hasRun = unit.record !== undefined || ![1, 126, 127].includes(row?.exitCode ?? 1);
  const isSure = unit.state === 'completed' || (hasRun && unit.state === 'failed' && row?.signal === 0);
  const age = (evidence.now - (unit.endedAt ?? 0)) * 1000;
  if (age > 2 * LATE_WRITES_MS) return evidence.live ? 1 : 0;
  return isSure ? LATE_WRITES_MS : evidence.live ? LATE_RECORD_MS : 1;
}

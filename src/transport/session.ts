import { SortieError } from '../errors.js';
import type { Carrier } from './carrier.js';
import { encodeRequest, type Frame, FrameReader } from './frames.js';
import type { Request } from './head-start.js';
import { opening } from './program.js';
import { remoteError } from './remote-error.js';

const PULSE_MS = 4000;
const SILENT_PULSES = 4;
/** Before the first byte come the connection and the user's rc files. */
const SILENT_PULSES_AT_START = 11;
const MOST_EARLY_REQUESTS = 32;

/** The session ended under a call. Whether the operation ran is unknown. */
export class LinkLost extends SortieError {
  constructor(
    readonly stderr: string,
    /** False when the cluster never answered in this session. */
    readonly wasOpen: boolean,
    /** The login node no longer had the program: nothing ran. */
    readonly lackedProgram = false,
  ) {
    super('connection_failed', `The connection to the cluster was lost${stderr ? `: ${stderr}` : '.'}`, {
      hint: 'Runs carry on without it. Try again when the network is back.',
    });
  }
}

export type FrameListener = (kind: string, parts: Buffer[]) => void;

/** One operation in progress on the cluster. */
export interface Call {
  id: number;
  /** Its standard output, when it has ended well. */
  result: Promise<Buffer[]>;
  /** A line for a `stream_` operation to read. */
  tell(line: string): void;
  /** Bytes for the standard input of a command under `pipe_through`; null ends it. */
  feed(bytes: Uint8Array | null): void;
  /** Lets `pipe_through` send one more frame. */
  credit(): void;
  /** Lets the process exit while it runs. */
  unref(): void;
  stop(error?: Error): void;
}

export interface Greeting {
  home: string;
  user: string;
  host: string;
  /** The folder under `root` that holds this cluster's runs. Relative paths in operations start here. */
  store: string;
  /** Why the store cannot be used; empty when it can. */
  problem: string;
  /** Runs that may need mending: they hold secrets, or tasks that are not queued yet. */
  attention: string[];
}

export interface Opening {
  /** It names the session's folder on the login node, and fences the first frame. */
  name: string;
  root: string;
  withProgram: boolean;
  /** The requests in the command line. */
  early: readonly Request[];
  /** Collects those that could have been there. */
  couldBeEarly?: Request[];
}

interface Pending {
  output: Buffer[];
  listener?: FrameListener;
  resolve(output: Buffer[]): void;
  reject(error: Error): void;
}

/** One bash process on the login node that serves any number of calls at once. */
export class Session {
  greeting: Greeting | undefined;
  lost: Error | undefined;
  readonly name: string;
  readonly ended: Promise<void>;
  readonly #carrier: Carrier;
  /** The calls that keep this process alive. An idle session must not. */
  readonly #awaited = new Set<number>();
  readonly #pending = new Map<number, Pending>();
  readonly #pulse: NodeJS.Timeout;
  /** Early requests that nobody has made yet, with the answers so far. */
  readonly #unclaimed = new Map<number, { request: string; frames: Frame[] }>();
  readonly #couldBeEarly: Request[] | undefined;
  #nextId = 1;
  #silentPulses = 0;
  #heard = false;
  #onEnd = () => {};

  constructor(carrier: Carrier, { name, root, withProgram, early, couldBeEarly }: Opening) {
    this.name = name;
    this.#carrier = carrier;
    this.#couldBeEarly = couldBeEarly;
    this.ended = new Promise((resolve) => {
      this.#onEnd = resolve;
    });
    // The bar tells the fence from the session's folders, which are named after it and show up in answers and errors.
    const reader = new FrameReader(`${name}|`);
    carrier.output.on('data', (chunk: Buffer) => {
      this.#silentPulses = 0;
      for (const frame of reader.read(chunk)) this.#receive(frame);
    });
    carrier.ended.then((lastWords) => this.#lose(new LinkLost(lastWords, this.#heard)));
    carrier.hold(false);
    carrier.input.write(Buffer.concat([Buffer.from(opening(name, withProgram)), encodeRequest(0, 'open', [root])]));
    // A login node that lacks the program cannot act on the command line. One that has acted skips these.
    for (const [operation = '', ...args] of early) {
      this.#unclaimed.set(this.#nextId, { request: JSON.stringify([operation, ...args]), frames: [] });
      this.#send(this.#nextId++, operation, args);
    }
    this.#pulse = setInterval(() => this.#checkPulse(), PULSE_MS).unref();
  }

  /** An `early` request changes nothing and holds nothing private, so a later process may begin with it. */
  call(operation: string, args: readonly string[], listener?: FrameListener, { early = false } = {}): Call {
    const begun = early ? this.#claim([operation, ...args]) : undefined;
    const id = begun?.id ?? this.#nextId++;
    const result = new Promise<Buffer[]>((resolve, reject) => {
      if (this.lost) return reject(this.lost);
      if (!begun) this.#send(id, operation, args);
      this.#pending.set(id, { output: [], listener, resolve, reject });
      this.#await(id, true);
      for (const frame of begun?.frames ?? []) this.#receive(frame);
    });
    const whileRunning = (act: () => void) => this.#pending.has(id) && act();
    return {
      id,
      result,
      tell: (line) => whileRunning(() => this.#send(id, 'tell', [line])),
      credit: () => whileRunning(() => this.#send(id, 'credit', [])),
      feed: (bytes) =>
        whileRunning(() => {
          if (bytes === null) return this.#send(id, 'tell', ['end']);
          this.#send(id, 'feed', [String(bytes.length)]);
          this.#carrier.input.write(bytes);
        }),
      unref: () => this.#await(id, false),
      stop: (error) => {
        const pending = this.#finish(id);
        if (error) pending?.reject(error);
        else pending?.resolve([]);
      },
    };
  }

  /**
   * Appends bytes to a file, or starts it anew. Nothing is sent back: a later operation of this session sees the
   * bytes, and `check_written` there reports a failure. Resolves when there is room to send more.
   */
  async write(path: string, bytes: Uint8Array, anew: boolean): Promise<void> {
    // The cluster gives each piece 25 s to arrive before it takes the client for gone.
    const pieceSize = 512 * 1024;
    for (let at = 0; at === 0 || at < bytes.length; at += pieceSize) {
      if (this.lost) throw this.lost;
      const piece = bytes.subarray(at, at + pieceSize);
      const id = this.#nextId++;
      this.#send(0, 'write', [String(piece.length), path, anew && at === 0 ? 'anew' : 'append']);
      await new Promise<unknown>((resolve, reject) => {
        this.#pending.set(id, { output: [], resolve, reject });
        this.#await(id, true);
        this.#carrier.input.write(piece, resolve);
      });
      this.#pending.delete(id);
      this.#await(id, false);
    }
  }

  /** Starts an operation whose answer nobody needs. A `commit_` operation finishes even if the session ends. */
  post(operation: string, args: readonly string[]): void {
    this.#send(this.#nextId++, operation, args);
  }

  async close(): Promise<void> {
    if (this.lost) return;
    this.#stopServing(new SortieError('closed', 'The connection to the cluster was closed.'));
    // ssh ends by itself once it has delivered what was posted.
    this.#carrier.input.end();
    setTimeout(() => this.#carrier.kill(), 5000).unref();
  }

  #claim(request: Request): { id: number; frames: Frame[] } | undefined {
    const key = JSON.stringify(request);
    const noted = this.#couldBeEarly;
    if (noted && noted.length < MOST_EARLY_REQUESTS && !noted.some((each) => JSON.stringify(each) === key)) {
      noted.push(request);
    }
    for (const [id, { request, frames }] of this.#unclaimed) {
      if (request === key && this.#unclaimed.delete(id)) return { id, frames };
    }
    return undefined;
  }

  #send(id: number, operation: string, args: readonly string[]): void {
    if (!this.lost) this.#carrier.input.write(encodeRequest(id, operation, args));
  }

  #receive({ id, kind, parts }: Frame): void {
    if (kind === 'lacking') {
      this.#lose(new LinkLost('', false, true));
      return;
    }
    this.#heard = true;
    this.#unclaimed.get(id)?.frames.push({ id, kind, parts });
    const pending = this.#pending.get(id);
    if (kind === 'hello') {
      const [home = '', user = '', host = '', store = '', problem = '', ...attention] = text(parts).split('\n');
      this.greeting = { home, user, host, store, problem, attention: attention.filter(Boolean) };
    } else if (kind === 'out') {
      for (const part of parts) pending?.output.push(part);
    } else if (kind === 'end') {
      const [status, ...stderr] = text(parts).split('\n');
      this.#finish(id);
      if (status === '0') pending?.resolve(pending.output);
      else pending?.reject(remoteError(stderr.join('\n'), Number(status)));
    } else {
      pending?.listener?.(kind, parts);
    }
  }

  #finish(id: number): Pending | undefined {
    const pending = this.#pending.get(id);
    if (!this.#pending.delete(id)) return undefined;
    this.#send(id, 'stop', []);
    this.#await(id, false);
    return pending;
  }

  // Pulses are counted, not timed, so that a laptop's sleep or a blocked event loop is not taken for silence.
  #checkPulse(): void {
    if (++this.#silentPulses < (this.#heard ? SILENT_PULSES : SILENT_PULSES_AT_START)) this.#send(0, 'ping', []);
    else this.#lose(new LinkLost('the cluster stopped answering', this.#heard));
  }

  #lose(error: Error): void {
    if (this.lost) return;
    this.#stopServing(error);
    this.#carrier.kill();
  }

  #stopServing(error: Error): void {
    this.lost = error;
    clearInterval(this.#pulse);
    for (const pending of this.#pending.values()) pending.reject(error);
    this.#pending.clear();
    this.#awaited.clear();
    this.#carrier.hold(false);
    this.#onEnd();
  }

  #await(id: number, isAwaited: boolean): void {
    if (isAwaited) this.#awaited.add(id);
    else this.#awaited.delete(id);
    this.#carrier.hold(this.#awaited.size > 0);
  }
}

export const lengthOf = (parts: readonly Buffer[]): number => parts.reduce((sum, { length }) => sum + length, 0);

export const text = (parts: Buffer[]): string => Buffer.concat(parts).toString();

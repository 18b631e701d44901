import { SortieError } from '../core/errors.js';
import { trace } from '../core/trace.js';
import { type ArgumentsOf, encodeArguments, type Operation, type ReplyOf } from '../protocol/operation.js';
import type { ControlRequest } from '../protocol/wire.js';
import type { Call, FrameListener, SessionCallOptions } from './call.js';
import type { Channel, OpenChannel } from './channel.js';
import { ConnectionLost } from './connection-lost.js';
import { encodeRequest, type Frame, FrameReader, lengthOf, type RawRequest, textOf } from './frames.js';
import { type Greeting, parseGreeting } from './greeting.js';
import { type Heartbeat, startHeartbeat } from './heartbeat.js';
import { Pacer } from './pacer.js';
import type { EarlyRequests } from './preconnect/early-requests.js';
import { sessionPreamble } from './program.js';
import { remoteError } from './remote-error.js';
import { openRequest, type StoreAddress } from './ssh-command.js';
import { sshFailuresIn } from './ssh-failure.js';
import { type CallTrace, traceCall } from './tracing.js';

/** A confirmation costs the login node a process, so a smaller piece, such as a line of input, goes without one. */
const CONFIRMED_PIECE_BYTES = 8 * 1024;
/** How long ssh may take to deliver the last requests of a session that was closed. */
const CLOSE_MS = 5000;

interface SessionOptions {
  store: StoreAddress;
  /** Whether to send the bash program, or rely on the login node's copy. */
  withProgram: boolean;
  /** Under SORTIE_DEBUG, receives the `HOST:PATH` of the agent's trace. */
  onTraceFile(place: string): void;
}

interface PendingCall {
  output: Buffer[];
  onFrame?: FrameListener;
  trace?: CallTrace;
  resolve(output: Buffer[]): void;
  reject(error: Error): void;
}

/** The conversation with one agent, which serves any number of calls at once. It ends when its channel does. */
export class Session {
  greeting: Greeting | undefined;
  /** Why the session has ended, once it has. */
  lost: Error | undefined;
  readonly name: string;
  readonly ended: Promise<void>;
  readonly #channel: Channel;
  readonly #earlyRequests: EarlyRequests | undefined;
  readonly #onTraceFile: SessionOptions['onTraceFile'];
  readonly #pending = new Map<number, PendingCall>();
  /** The calls that keep this process alive. An idle session must not do that. */
  readonly #awaited = new Set<number>();
  readonly #heartbeat: Heartbeat;
  readonly #pacer = new Pacer();
  #nextId = 1;
  #hasAnswered = false;
  #resolveEnded = () => {};

  constructor({ channel, name, earlyRequests }: OpenChannel, { store, withProgram, onTraceFile }: SessionOptions) {
    this.name = name;
    this.#channel = channel;
    this.#earlyRequests = earlyRequests;
    this.#onTraceFile = onTraceFile;
    this.ended = new Promise((resolve) => {
      this.#resolveEnded = resolve;
    });

    // The name alone cannot be the boundary: the session's folder has that name, and shows up in replies and errors.
    const reader = new FrameReader(`${name}|`);
    channel.output.on('data', (chunk: Buffer) => {
      this.#heartbeat.reset();
      for (const frame of reader.read(chunk)) this.#receive(frame);
    });
    channel.ended.then((stderr) => this.#lose(new ConnectionLost(stderr, this.#hasAnswered), 'channel-ended'));
    channel.keepProcessAlive(false);

    // Stdin repeats the requests of ssh's command line, for a login node that lacked the program to act on them.
    const preamble = Buffer.from(sessionPreamble(name, withProgram));
    channel.input.write(Buffer.concat([preamble, encodeRequest(0, openRequest(store))]));
    for (const request of earlyRequests?.inCommandLine ?? []) this.#send(this.#nextId++, request);

    this.#heartbeat = startHeartbeat({
      ping: () => this.#sendControl(0, 'ping'),
      hasAnswered: () => this.#hasAnswered,
      onSilence: () =>
        this.#lose(new ConnectionLost('the cluster stopped answering', this.#hasAnswered), 'no-heartbeat'),
    });
  }

  call<O extends Operation>(
    operation: O,
    values: ArgumentsOf<O>,
    { onFrame, early }: SessionCallOptions = {},
  ): Call<ReplyOf<O>> {
    const args = encodeArguments(operation, values);
    const request: RawRequest = [operation.name, ...args];
    const sentEarly = early ? this.#earlyRequests?.claim(request) : undefined;
    const id = sentEarly?.id ?? this.#nextId++;
    const output = new Promise<Buffer[]>((resolve, reject) => {
      if (this.lost) return reject(this.lost);
      if (!sentEarly) this.#send(id, request);
      const callTrace = traceCall({ session: this.name, id }, operation, values, args);
      this.#pending.set(id, { output: [], onFrame, trace: callTrace, resolve, reject });
      this.#setAwaited(id, true);
      for (const frame of sentEarly?.frames ?? []) this.#receive(frame);
    });
    return {
      id,
      result: output.then((parts) => operation.reply.decode(parts) as ReplyOf<O>),
      tell: (line) => this.#sendIfPending(id, 'tell', line),
      credit: () => this.#sendIfPending(id, 'credit'),
      feed: (bytes) => this.#feed(id, bytes),
      endInput: () => this.#sendIfPending(id, 'tell', 'end'),
      unref: () => this.#setAwaited(id, false),
      stop: (error) => this.#stop(id, error),
    };
  }

  /** Starts an operation whose reply nobody needs. A `commit_` operation finishes even if the session ends. */
  post<O extends Operation>(operation: O, values: ArgumentsOf<O>): void {
    const id = this.#nextId++;
    const args = encodeArguments(operation, values);
    this.#send(id, [operation.name, ...args]);
    traceCall({ session: this.name, id }, operation, values, args)?.end('not-awaited');
  }

  /**
   * Appends bytes to a file, or replaces its content. There is no reply: a later operation of this session
   * sees the bytes, and reports a failed write. Resolves when the last of them is on its way.
   * `onPiece` hears how many have gone, and ends the write if it throws.
   */
  async write(
    path: string,
    bytes: Uint8Array,
    mode: 'append' | 'replace',
    onPiece?: (sentBytes: number) => void,
  ): Promise<void> {
    trace('write', { session: this.name, bytes: bytes.length });
    let offset = 0;
    // Even no bytes make one piece, which creates the file.
    do {
      while (!this.#pacer.hasRoom) await this.#nextConfirmation();
      if (this.lost) throw this.lost;
      const piece = bytes.subarray(offset, offset + this.#pacer.pieceBytes);
      this.#sendPiece(0, piece, 'write', path, mode === 'replace' && offset === 0 ? 'anew' : 'append');
      offset += piece.length;
      onPiece?.(offset);
    } while (offset < bytes.length);
  }

  /** Resolves when the bulk data that was sent has arrived. */
  async drain(): Promise<void> {
    while (!this.#pacer.isIdle) await this.#nextConfirmation();
  }

  async close(): Promise<void> {
    if (this.lost) return;
    trace('session-end', { session: this.name, reason: 'closed' });
    this.#end(new SortieError('closed', 'The connection to the cluster was closed.'));
    // ssh ends by itself once it has delivered what was posted.
    this.#channel.input.end();
    setTimeout(() => this.#channel.kill(), CLOSE_MS).unref();
  }

  #send(id: number, request: RawRequest): void {
    if (!this.lost) this.#channel.input.write(encodeRequest(id, request));
  }

  #sendControl(id: number, request: ControlRequest, ...args: string[]): void {
    this.#send(id, [request, ...args]);
  }

  #sendIfPending(id: number, request: ControlRequest, ...args: string[]): void {
    if (this.#pending.has(id)) this.#sendControl(id, request, ...args);
  }

  async #feed(id: number, bytes: Uint8Array): Promise<number> {
    while (this.#pending.has(id) && !this.#pacer.hasRoom) await this.#pacer.nextChange();
    const call = this.#pending.get(id);
    if (!call) return bytes.length;
    const piece = bytes.subarray(0, this.#pacer.pieceBytes);
    this.#sendPiece(id, piece, 'feed');
    if (call.trace) call.trace.sentBytes += piece.length;
    return piece.length;
  }

  #sendPiece(id: number, piece: Uint8Array, request: 'write' | 'feed', ...args: string[]): void {
    this.#sendControl(id, request, String(piece.length), ...args);
    this.#channel.input.write(piece);
    if (piece.length < CONFIRMED_PIECE_BYTES) return;
    this.#sendControl(0, 'confirm');
    this.#pacer.recordSent(piece.length);
  }

  /** Like a call, it keeps the process alive and fails when the session is lost. */
  async #nextConfirmation(): Promise<void> {
    if (this.lost) throw this.lost;
    const id = this.#nextId++;
    this.#setAwaited(id, true);
    await this.#pacer.nextChange();
    this.#setAwaited(id, false);
  }

  #receive(frame: Frame): void {
    const { kind, parts } = frame;
    if (kind === 'lacking') {
      this.#lose(new ConnectionLost('', false, true), 'program-missing');
    } else if (kind === 'trace') {
      // This does not count as an answer, so that debugging changes no decision about reconnecting.
      this.#onTraceFile(textOf(parts).trim());
    } else if (kind === 'confirmed') {
      this.#pacer.recordConfirmation();
    } else if (kind === 'hello') {
      this.#hasAnswered = true;
      this.greeting = parseGreeting(textOf(parts));
      trace('session-open', { session: this.name, isStoreUsable: this.greeting.problem === '' });
    } else {
      this.#hasAnswered = true;
      this.#earlyRequests?.keepIfUnclaimed(frame);
      this.#deliver(frame);
    }
  }

  #deliver({ id, kind, parts }: Frame): void {
    const call = this.#pending.get(id);
    if (!call) return;
    if (call.trace) call.trace.receivedBytes += lengthOf(parts);
    if (kind === 'out') {
      for (const part of parts) call.output.push(part);
    } else if (kind === 'end') {
      const [status, ...stderr] = textOf(parts).split('\n');
      const error = status === '0' ? undefined : remoteError(stderr.join('\n'), Number(status));
      this.#release(id);
      call.trace?.end(Number(status), error);
      if (error) call.reject(error);
      else call.resolve(call.output);
    } else {
      call.onFrame?.(kind, parts);
    }
  }

  #stop(id: number, error: Error | undefined): void {
    const call = this.#pending.get(id);
    if (!call) return;
    this.#release(id);
    call.trace?.end('stopped', error);
    if (error) call.reject(error);
    else call.resolve([]);
  }

  /** Even an operation that has ended needs a `stop`, on which the agent frees what it holds for the call. */
  #release(id: number): void {
    this.#pending.delete(id);
    this.#sendControl(id, 'stop');
    this.#setAwaited(id, false);
  }

  #lose(error: ConnectionLost, reason: string): void {
    if (this.lost) return;
    // ssh's messages can quote its options, so the trace names only the failures that they show.
    const sshFailures = error.stderr ? sshFailuresIn(error.stderr).join(',') || 'other' : undefined;
    trace('session-end', { session: this.name, reason, wasOpen: error.wasOpen, sshFailures });
    this.#end(error);
    this.#channel.kill();
  }

  #end(error: Error): void {
    this.lost = error;
    this.#heartbeat.stop();
    for (const call of this.#pending.values()) {
      call.trace?.end('session-ended', error);
      call.reject(error);
    }
    this.#pending.clear();
    this.#awaited.clear();
    this.#channel.keepProcessAlive(false);
    this.#pacer.wake();
    this.#resolveEnded();
  }

  #setAwaited(id: number, isAwaited: boolean): void {
    if (isAwaited) this.#awaited.add(id);
    else this.#awaited.delete(id);
    this.#channel.keepProcessAlive(this.#awaited.size > 0);
  }
}

import { throwIfAborted, unlessAborted } from '../core/abort.js';
import { noteIfDebugging } from '../core/debug.js';
import { SortieError } from '../core/errors.js';
import { announceTrace, trace } from '../core/trace.js';
import type { ArgumentsOf, Operation, ReplyOf } from '../protocol/operation.js';
import type { ClusterSpec } from '../spec/resolved.js';
import { type SessionCallOptions, untilAborted } from './call.js';
import type { OpenChannel, Route } from './channel.js';
import { ConnectionLost } from './connection-lost.js';
import type { Greeting } from './greeting.js';
import type { Preconnector } from './preconnect/index.js';
import { PROGRAM_ID } from './program.js';
import { ReconnectPolicy } from './reconnect.js';
import { openLocalChannel, openSshChannel } from './routes.js';
import { Session } from './session.js';
import { Ssh } from './ssh.js';
import type { StoreAddress } from './ssh-command.js';
import { sshFailuresIn } from './ssh-failure.js';

/** How long a call keeps reconnecting, unless it has `reconnectForever`. */
const RECONNECT_MS = 120_000;
/** A session is offered to peers only after this long, since a process that exits at once is of no use to them. */
const SHARE_AFTER_MS = 1000;

export interface AgentOptions {
  /** Lets ssh prompt on the terminal. */
  interactive?: boolean;
  onNote?: (text: string) => void;
  preconnector?: Preconnector;
  /** Logs in anew, and shares that connection with no other process. */
  separate?: boolean;
}

export interface RequestOptions extends SessionCallOptions {
  signal?: AbortSignal;
  /** Keep reconnecting for as long as it takes, as when following a log. */
  reconnectForever?: boolean;
}

/** The bash process on one cluster's login node. Its session is opened when needed, and again when it is lost. */
export class Agent {
  /** Undefined when sortie runs on the login node itself. */
  readonly ssh: Ssh | undefined;
  readonly #cluster: ClusterSpec;
  readonly #options: AgentOptions;
  readonly #onNote: (text: string) => void;
  readonly #policy: ReconnectPolicy;
  readonly #closing = new AbortController();
  /** All calls that lose a session share one recovery, so that fifty followers cost sshd no more than one. */
  readonly #recoveries = new WeakMap<ConnectionLost, Promise<void>>();
  #latestRecovery: Promise<unknown> | undefined;
  #preconnector: Preconnector | undefined;
  /** Resolves to `#current`. It is set from the moment that the session starts to open. */
  #opening: Promise<Session> | undefined;
  #current: Session | undefined;
  #earlierGreeting: Greeting | undefined;

  constructor(cluster: ClusterSpec, options: AgentOptions = {}) {
    const { interactive, onNote = noteIfDebugging, preconnector, separate } = options;
    announceTrace(onNote);
    this.ssh = cluster.ssh && new Ssh(cluster.ssh, { separate });
    this.#options = options;
    this.#cluster = cluster;
    this.#onNote = onNote;
    this.#preconnector = preconnector;
    const { signal } = this.#closing;
    this.#policy = new ReconnectPolicy({ clusterName: cluster.name, ssh: this.ssh, interactive, onNote, signal });
  }

  /** An agent on a connection of its own, for work that needs two sessions on one login node. The caller closes it. */
  separate(): Agent {
    return new Agent(this.#cluster, { ...this.#options, preconnector: undefined, separate: true });
  }

  get clusterName(): string {
    return this.#cluster.name;
  }

  /** What the agent last said about the cluster. It is undefined until the first session has opened. */
  get greeting(): Greeting | undefined {
    return this.#current?.greeting ?? this.#earlierGreeting;
  }

  get isOpen(): boolean {
    return this.#current !== undefined && !this.#current.lost;
  }

  /** The live session. Calls may be sent at once: they wait in the pipe while ssh connects. */
  async session(): Promise<Session> {
    if (this.#closing.signal.aborted) throw this.#closedError();
    if (this.#current?.lost) {
      this.#earlierGreeting = this.greeting;
      this.#current = undefined;
      this.#opening = undefined;
    }
    this.#opening ??= this.#openSession();
    return this.#opening;
  }

  /** Runs an operation and resolves to its reply. After a lost connection it is sent again only if it is idempotent. */
  async call<O extends Operation>(
    operation: O,
    args: ArgumentsOf<O>,
    options: RequestOptions = {},
  ): Promise<ReplyOf<O>> {
    const send = (session: Session) => untilAborted(session.call(operation, args, options), options);
    if (operation.idempotent) return this.withReconnect(send, options);
    throwIfAborted(options.signal);
    return send(await unlessAborted(this.session(), options.signal));
  }

  /** Does `work` in the live session, and again in a new one each time the connection is lost. */
  async withReconnect<T>(
    work: (session: Session) => Promise<T>,
    { signal, reconnectForever }: RequestOptions = {},
  ): Promise<T> {
    const refusal = this.#unhandledRefusal();
    if (refusal) await unlessAborted(this.#recoverOnce(refusal), signal);

    // By a clock that is not set forward when a laptop wakes up.
    let outageStart: number | undefined;
    for (;;) {
      throwIfAborted(signal);
      try {
        return await work(await unlessAborted(this.session(), signal));
      } catch (error) {
        if (!(error instanceof ConnectionLost)) throw error;
        if (error.wasOpen || outageStart === undefined) outageStart = performance.now();
        if (!reconnectForever && performance.now() - outageStart > RECONNECT_MS) throw this.#policy.giveUp(error);
        await unlessAborted(this.#recoverOnce(error), signal);
      }
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#current?.close();
  }

  get #store(): StoreAddress {
    const { root, slurmCluster } = this.#cluster;
    return { root, slurmCluster };
  }

  async #openSession(): Promise<Session> {
    await this.#latestRecovery;
    const { sendProgram, preferredRoute } = this.#policy.takeAdvice();
    // A login node to which a connection is open has probably got the program from an earlier session.
    const mayLackProgram = sendProgram || !this.ssh?.hasSocket;
    const opened = await this.#openChannel(preferredRoute);
    const { route, wasShared } = opened;
    this.#policy.recordChannel(opened);
    if (this.#closing.signal.aborted) {
      opened.channel.kill();
      throw this.#closedError();
    }

    const withProgram = mayLackProgram && route !== 'preconnect';
    const cluster = this.#cluster.name;
    trace('session-start', { session: opened.name, cluster, route, wasShared, program: PROGRAM_ID, withProgram });
    const onTraceFile = (place: string) => this.#onNote(`Debug trace of the login node of ${cluster}: ${place}`);
    this.#current = new Session(opened, { store: this.#store, withProgram, onTraceFile });
    if (this.ssh && route !== 'peer') shareWithPeersLater(this.#current, this.ssh);
    return this.#current;
  }

  async #openChannel(preferredRoute: Route | undefined): Promise<OpenChannel> {
    if (!this.ssh) return openLocalChannel();
    // Only the first session can have been preconnected.
    const preconnector = this.#preconnector;
    this.#preconnector = undefined;
    return openSshChannel(this.ssh, { store: this.#store, preferredRoute, preconnector });
  }

  /**
   * The session starts opening before any call needs it, so its login may have been refused with nobody listening.
   * Simply opening another session would cost a second failed login.
   */
  #unhandledRefusal(): ConnectionLost | undefined {
    const lost = this.#current?.lost;
    if (!(lost instanceof ConnectionLost) || lost.wasOpen || this.#recoveries.has(lost)) return undefined;
    const wasRefused = sshFailuresIn(lost.stderr).includes('needsPrompt');
    return wasRefused && !this.ssh?.hasSocket ? lost : undefined;
  }

  #recoverOnce(lost: ConnectionLost): Promise<void> {
    const hasEverAnswered = this.greeting !== undefined;
    const recovery = this.#recoveries.get(lost) ?? this.#policy.recover(lost, { hasEverAnswered });
    this.#recoveries.set(lost, recovery);
    this.#latestRecovery = recovery.catch(() => {});
    return recovery;
  }

  #closedError(): SortieError {
    return new SortieError('closed', `The connection to ${this.#cluster.name} was closed.`, {
      hint: 'Call connect() again.',
    });
  }
}

function shareWithPeersLater(session: Session, { peerSocketPrefix }: Ssh): void {
  const shareIfOpen = async () => {
    if (session.lost || !session.greeting) return;
    clearInterval(timer);
    const { shareWithPeers } = await import('./peers.js');
    shareWithPeers(session, peerSocketPrefix);
  };
  // Sharing only helps other processes, so a failure must not disturb this one.
  const timer = setInterval(() => shareIfOpen().catch(() => {}), SHARE_AFTER_MS).unref();
  session.ended.then(() => clearInterval(timer));
}

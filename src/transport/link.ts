import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { abortError, sleep, throwIfAborted } from '../abort.js';
import { SortieError } from '../errors.js';
import type { ClusterSpec } from '../spec/resolved.js';
import { loginEnvironment } from './local.js';
import { BOOT_COMMAND, BOOT_SCRIPT } from './program.js';
import { type Call, type FrameListener, type Greeting, LinkLost, Session, text } from './session.js';
import { Ssh } from './ssh.js';

const RECONNECT_SECONDS = 120;
const NEEDS_TERMINAL = /Permission denied|Host key verification failed|Too many authentication failures/;
/** sshd is turning away a burst of logins or sessions, or the link broke while the session opened. */
const PASSING =
  /kex_exchange_identification|Connection (closed|reset) by|Session open refused|mux_client|Broken pipe|^$/;

export interface RequestOptions {
  signal?: AbortSignal;
  onFrame?: FrameListener;
  /** Keep reconnecting for as long as it takes, as a follower does. */
  patient?: boolean;
}

/** The way to one cluster: a session that is opened when needed and opened again when it is lost. */
export class Link {
  readonly ssh: Ssh | undefined;
  readonly #cluster: ClusterSpec;
  readonly #options: { interactive?: boolean; onNote?: (text: string) => void };
  readonly #closing = new AbortController();
  #session: Promise<Session> | undefined;
  #current: Session | undefined;
  #greeting: Greeting | undefined;
  #login: Promise<boolean> | undefined;
  #sendProgram = false;
  #lastNoted: LinkLost | undefined;

  constructor(cluster: ClusterSpec, options: { interactive?: boolean; onNote?: (text: string) => void } = {}) {
    this.#cluster = cluster;
    this.#options = options;
    this.ssh = cluster.ssh && new Ssh(cluster.ssh);
  }

  /** What the cluster said of itself, once it has answered anything. */
  get greeting(): Greeting | undefined {
    this.#greeting = this.#current?.greeting ?? this.#greeting;
    return this.#greeting;
  }

  get isOpen(): boolean {
    return this.#current !== undefined && !this.#current.lost;
  }

  /** The live session. Calls may be sent at once: they wait in the pipe while ssh connects. */
  async session(): Promise<Session> {
    if (this.#closing.signal.aborted) throw this.#closed();
    if (this.#current?.lost) {
      this.#greeting = this.greeting;
      this.#session = this.#current = undefined;
    }
    this.#session ??= this.#open();
    return this.#session;
  }

  /** Runs an operation and gives its output. It is sent again after a lost link, so it must bear repeating. */
  async request(operation: string, args: readonly string[], options: RequestOptions = {}): Promise<string> {
    return text(await this.requestBytes(operation, args, options));
  }

  requestBytes(operation: string, args: readonly string[], options: RequestOptions = {}): Promise<Buffer[]> {
    return this.persist((session) => untilAborted(session.call(operation, args, options.onFrame), options), options);
  }

  /** Does `work` in the live session, and again in a new one each time the link is lost. */
  async persist<T>(work: (session: Session) => Promise<T>, options: RequestOptions = {}): Promise<T> {
    let lostAt = 0;
    for (let failures = 0; ; failures++) {
      throwIfAborted(options.signal);
      try {
        return await work(await this.session());
      } catch (error) {
        if (!(error instanceof LinkLost)) throw error;
        if (error.wasOpen || failures === 0) [lostAt, failures] = [Date.now(), 0];
        const overdue = !options.patient && Date.now() - lostAt > RECONNECT_SECONDS * 1000;
        if (overdue) throw this.#unreachable(error);
        await this.#recover(error, failures, options.signal);
      }
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await (await this.#session?.catch(() => undefined))?.close();
  }

  async #open(): Promise<Session> {
    await this.#login;
    const withProgram = this.#sendProgram || !this.ssh?.hasSocket;
    this.#sendProgram = false;
    await this.ssh?.chooseConnection();
    // Detached, so that Ctrl-C reaches sortie alone and never the shared connection or its proxy command.
    const child = this.ssh
      ? this.ssh.spawn(['-T'], [BOOT_COMMAND], { detached: true })
      : spawn('bash', ['--norc', '-c', BOOT_SCRIPT], { detached: true, env: loginEnvironment() });
    this.#current = new Session(child as ChildProcessWithoutNullStreams, this.#cluster.root, withProgram);
    return this.#current;
  }

  /** Returns when another try makes sense, and throws when none does. */
  async #recover(error: LinkLost, failures: number, signal: AbortSignal | undefined): Promise<void> {
    if (error.lackedProgram) {
      this.#sendProgram = true;
      return;
    }
    if (error.wasOpen) this.#login = undefined;
    const crowded = error.stderr.includes('Session open refused');
    if (!error.wasOpen && !crowded && NEEDS_TERMINAL.test(error.stderr)) return this.#logIn(error);
    const wasReached = error.wasOpen || this.greeting !== undefined;
    if (!wasReached && !crowded && (failures >= 6 || !PASSING.test(error.stderr))) throw this.#unreachable(error);
    if ((error.wasOpen || (crowded && failures === 2)) && error !== this.#lastNoted) {
      this.#lastNoted = error;
      const { name } = this.#cluster;
      this.#options.onNote?.(
        error.wasOpen
          ? `Lost the connection to ${name}; reconnecting.`
          : `${name} allows no more sessions on this connection; waiting for one.`,
      );
    }
    const pause = Math.min(100 * 2 ** failures, 10_000) * (0.5 + Math.random());
    await sleep(pause, signal ? AbortSignal.any([signal, this.#closing.signal]) : this.#closing.signal).catch(() => {});
  }

  /** One prompt at most, shared by all waiting calls: a refused login is never tried again. */
  async #logIn(error: LinkLost): Promise<void> {
    const { name } = this.#cluster;
    const changedKey = /IDENTIFICATION HAS CHANGED|strict checking/.test(error.stderr) && /changed/i.test(error.stderr);
    if (changedKey) throw this.#unreachable(error);
    if (this.#options.interactive && this.ssh && (!this.#login || error === this.#lastNoted)) {
      this.#lastNoted = error;
      this.#sendProgram = true;
      this.#login ??= this.ssh.login();
      if (await this.#login) return;
    }
    throw new SortieError('login_required', `${name} did not let sortie in. ssh says: ${error.stderr}`, {
      hint: `Run \`sortie cluster login ${name}\` on a terminal to answer its questions once.`,
    });
  }

  #unreachable(error: LinkLost): SortieError {
    const { name } = this.#cluster;
    const noSsh = error.stderr.includes('spawn ssh ENOENT');
    return new SortieError('connection_failed', `Cannot reach ${name}: ${error.stderr || 'the connection closed'}`, {
      hint: noSsh
        ? 'Install the OpenSSH client.'
        : `Check the network and the cluster's \`ssh\` setting; \`sortie cluster check ${name}\` tests them.`,
    });
  }

  #closed(): SortieError {
    return new SortieError('closed', `The connection to ${this.#cluster.name} was closed.`, {
      hint: 'Call connect() again.',
    });
  }
}

/** The call's result, unless the signal stops it first. */
export async function untilAborted(call: Call, { signal }: { signal?: AbortSignal }): Promise<Buffer[]> {
  const stop = () => call.stop(abortError(signal));
  if (signal?.aborted) stop();
  signal?.addEventListener('abort', stop);
  try {
    return await call.result;
  } finally {
    signal?.removeEventListener('abort', stop);
  }
}

import { spawn } from 'node:child_process';
import { abortError, sleep, throwIfAborted, unlessAborted } from '../abort.js';
import { SortieError } from '../errors.js';
import type { ClusterSpec } from '../spec/resolved.js';
import { processCarrier } from './carrier.js';
import {
  bootWords,
  exchange,
  type HeadStart,
  type HeadStarts,
  NO_LOGIN,
  newSessionName,
  type Recipe,
} from './head-start.js';
import { loginEnvironment } from './local.js';
import { BOOT_COMMAND, BOOT_SCRIPT } from './program.js';
import { type Call, type FrameListener, type Greeting, LinkLost, Session, text } from './session.js';
import { Ssh } from './ssh.js';

const RECONNECT_SECONDS = 120;
/** Only a process that stays for a while is of use to its neighbours. */
const WELCOME_MS = 1000;
const NEEDS_TERMINAL = /Permission denied( \(|, please)|Host key verification failed|Too many authentication failures/;
const CHANGED_KEY = /IDENTIFICATION HAS CHANGED|has changed and you have requested strict/;
const CROWDED = /Session open refused/;
/** sshd is turning away a burst of logins, or the link broke while the session opened. */
const PASSING = /_exchange_identification|Connection (closed|reset) by|closed by remote host|Broken pipe|^$/;

/** `login` lets ssh log in if it must; `shared` keeps it to the open connection. */
type Route = 'login' | 'shared' | 'neighbour' | 'head start';

export interface LinkOptions {
  interactive?: boolean;
  onNote?: (text: string) => void;
  headStarts?: HeadStarts;
}

export interface RequestOptions {
  signal?: AbortSignal;
  onFrame?: FrameListener;
  /** Keep reconnecting for as long as it takes, as a follower does. */
  patient?: boolean;
  /** See `Session.call`. */
  early?: boolean;
}

/** The way to one cluster: a session that is opened when needed and opened again when it is lost. */
export class Link {
  readonly ssh: Ssh | undefined;
  readonly #cluster: ClusterSpec;
  readonly #options: LinkOptions;
  /** Only the first session has to do with them. */
  #headStarts: HeadStarts | undefined;
  readonly #closing = new AbortController();
  #session: Promise<Session> | undefined;
  #current: Session | undefined;
  #greeting: Greeting | undefined;
  #route: Route = 'login';
  /** The route that the next session should try first. */
  #detour: Route | undefined;
  #sendProgram = false;
  #hasPrompted = false;
  #wasRefused = false;
  #wasShared = false;
  /** Sessions in a row that did not open. */
  #failures = 0;
  /** All calls that lose a session share one answer to it, so that fifty followers cost sshd no more than one. */
  readonly #recoveries = new WeakMap<LinkLost, Promise<void>>();
  #recovering: Promise<unknown> | undefined;

  constructor(cluster: ClusterSpec, options: LinkOptions = {}) {
    this.#cluster = cluster;
    this.#options = options;
    this.#headStarts = options.headStarts;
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
    const call = (session: Session) => session.call(operation, args, options.onFrame, options);
    return this.persist((session) => untilAborted(call(session), options), options);
  }

  /** Does `work` in the live session, and again in a new one each time the link is lost. */
  async persist<T>(work: (session: Session) => Promise<T>, options: RequestOptions = {}): Promise<T> {
    const { signal, patient } = options;
    // A session that was opened ahead may have been refused already, and that must not cost a second login.
    const early = this.#current?.lost;
    const wasRefused = early instanceof LinkLost && !early.wasOpen && NEEDS_TERMINAL.test(early.stderr);
    if (wasRefused && !this.#recoveries.has(early) && !this.ssh?.hasSocket) {
      await unlessAborted(this.#recoverOnce(early), signal);
    }
    for (let lostAt = 0; ; ) {
      throwIfAborted(signal);
      try {
        return await work(await unlessAborted(this.session(), signal));
      } catch (error) {
        if (!(error instanceof LinkLost)) throw error;
        if (error.wasOpen || lostAt === 0) lostAt = Date.now();
        if (!patient && Date.now() - lostAt > RECONNECT_SECONDS * 1000) throw this.#unreachable(error);
        await unlessAborted(this.#recoverOnce(error), signal);
      }
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#current?.close();
  }

  async #open(): Promise<Session> {
    await this.#recovering;
    const withProgram = this.#sendProgram || !this.ssh?.hasSocket;
    this.#sendProgram = false;
    const { carrier, name, early, recipe } = await this.#carry();
    if (this.#closing.signal.aborted) {
      carrier.kill();
      throw this.#closed();
    }
    const session = new Session(carrier, {
      name,
      root: this.#cluster.root,
      withProgram: withProgram && this.#route !== 'head start',
      early,
      couldBeEarly: recipe?.early,
    });
    if (this.ssh && this.#route !== 'neighbour') this.#welcomeLater(session, this.ssh);
    this.#current = session;
    return session;
  }

  /** Processes are detached, so that Ctrl-C reaches sortie alone and never the shared connection or its proxy. */
  async #carry(): Promise<Pick<HeadStart, 'carrier' | 'name' | 'early'> & { recipe?: Recipe }> {
    const { ssh } = this;
    const fresh = { name: newSessionName(), early: [] };
    if (!ssh) {
      const bash = spawn('bash', ['--norc', '-c', BOOT_SCRIPT], { detached: true, env: loginEnvironment() });
      return { ...fresh, carrier: processCarrier(bash) };
    }
    const detour = this.#detour;
    this.#detour = undefined;
    const neighbour =
      detour === 'neighbour' && (await (await import('./neighbours.js')).reachNeighbour(ssh.neighbourhood));
    if (neighbour) {
      this.#route = 'neighbour';
      return { ...fresh, carrier: neighbour };
    }
    await ssh.chooseConnection();
    this.#wasShared = ssh.isShared;
    if (!this.#wasShared) ssh.needsUser = false;
    const { root } = this.#cluster;
    const recipe: Recipe = { socket: ssh.ownSocket, args: [...ssh.args(['-T']), BOOT_COMMAND], root, early: [] };
    const begun = this.#headStarts && exchange(this.#headStarts, recipe);
    this.#headStarts = undefined;
    if (begun) {
      this.#route = 'head start';
      return { ...begun, recipe };
    }
    this.#route = ssh.needsUser && detour !== 'login' ? 'shared' : 'login';
    const args = [...(this.#route === 'shared' ? NO_LOGIN : []), ...recipe.args, ...bootWords(fresh.name, root)];
    return { ...fresh, recipe, carrier: processCarrier(spawn('ssh', args, { detached: true })) };
  }

  #welcomeLater(session: Session, { neighbourhood }: Ssh): void {
    const welcome = async () => {
      if (session.lost || !session.greeting) return;
      clearInterval(timer);
      (await import('./neighbours.js')).welcomeNeighbours(session, neighbourhood);
    };
    const timer = setInterval(() => welcome().catch(() => {}), WELCOME_MS).unref();
    session.ended.then(() => clearInterval(timer));
  }

  #recoverOnce(error: LinkLost): Promise<void> {
    const recovery = this.#recoveries.get(error) ?? this.#recover(error);
    this.#recoveries.set(error, recovery);
    this.#recovering = recovery.catch(() => {});
    return recovery;
  }

  /** Returns when another try makes sense, and throws when none does. */
  async #recover(error: LinkLost): Promise<void> {
    const { stderr, wasOpen } = error;
    const { name } = this.#cluster;
    if (error.lackedProgram) {
      [this.#sendProgram, this.#detour] = [true, this.#route];
      return;
    }
    if (this.#route === 'head start' && !wasOpen) return;
    if (wasOpen) {
      [this.#failures, this.#hasPrompted] = [0, false];
      if (this.#route !== 'neighbour') this.#options.onNote?.(`Lost the connection to ${name}; reconnecting.`);
    } else if (CROWDED.test(stderr)) {
      this.#findRoom(stderr);
    } else if (NEEDS_TERMINAL.test(stderr)) {
      return this.#logIn(error);
    } else if (this.#route === 'shared') {
      this.#detour = 'login';
    } else if (!this.greeting && this.#route === 'login' && !this.#mayPass(stderr)) {
      this.#failures = 0;
      throw this.#unreachable(error);
    }
    const pause = Math.min(100 * 2 ** this.#failures++, CROWDED.test(stderr) ? 2000 : 10_000) * (0.5 + Math.random());
    await sleep(pause, this.#closing.signal).catch(() => {});
  }

  /** Whether a cluster that has never answered deserves another try. A shared connection dies without a word. */
  #mayPass(stderr: string): boolean {
    return (this.#wasShared && this.#failures === 0) || (this.#failures < 6 && PASSING.test(stderr));
  }

  /** The shared connection has no session left. A login of its own is worth one try, and never a second. */
  #findRoom(stderr: string): void {
    if (this.ssh && NEEDS_TERMINAL.test(stderr)) this.ssh.needsUser = this.#wasRefused = true;
    this.#detour = this.#failures % 8 === 7 && !this.#wasRefused ? 'login' : 'neighbour';
    if (this.#failures !== 6) return;
    this.#options.onNote?.(`${this.#cluster.name} allows no more sessions on this connection; waiting for one.`);
  }

  /** One prompt at most: a refused login is never tried again. */
  async #logIn(error: LinkLost): Promise<void> {
    const { name } = this.#cluster;
    if (CHANGED_KEY.test(error.stderr)) throw this.#unreachable(error);
    if (this.#options.interactive && !this.#hasPrompted) {
      this.#hasPrompted = this.#sendProgram = true;
      if (await this.ssh?.login()) return;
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

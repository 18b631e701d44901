import { sleep, throwIfAborted, unlessAborted } from '../core/abort.js';
import { noteIfDebugging } from '../core/debug.js';
import { SortieError } from '../core/errors.js';
import type { Config } from '../spec/config.js';
import type { RunStatus } from '../state/types.js';
import type { AgentOptions } from '../transport/agent.js';
import type { ClusterHandle } from './cluster.js';
import { openCluster } from './cluster.js';
import { allClusters, checkKnownCluster, defaultCluster, type LocateOptions, locateCluster } from './known-clusters.js';
import type { Cluster, ConnectOptions, ListOptions } from './types.js';

/** How long one of several clusters may take to accept the connection, to run the user's profile, and to answer. */
const CONNECT_MS = 4000;
const GREET_MS = 8000;
const ANSWER_MS = 60_000;

type Question<T> = (cluster: ClusterHandle, signal: AbortSignal) => Promise<T>;
export type Answer<T> = { name: string; value: T; error?: undefined } | { name: string; error: SortieError };

export interface SetOptions extends AgentOptions, LocateOptions {
  /** Only these clusters. */
  on?: readonly string[];
}

/** The clusters that one command or program works with. Each is opened once, when it is first needed. */
export class ClusterSet {
  onNote: ConnectOptions['onNote'];
  readonly #opened = new Map<string, Promise<ClusterHandle>>();

  constructor(
    readonly config: Config,
    readonly options: SetOptions,
  ) {
    this.onNote = options.onNote ?? noteIfDebugging;
    for (const name of options.on ?? []) checkKnownCluster(config, name);
  }

  /** The one cluster that is meant, if that is clear. */
  get preferred(): string | undefined {
    const { on } = this.options;
    if (!on) return defaultCluster(this.config);
    return on.length === 1 ? on[0] : undefined;
  }

  selected(): string {
    if (this.preferred) return this.preferred;
    const { on } = this.options;
    const names = (on ?? Object.keys(this.config.clusters)).join(', ');
    const otherWays = on ? '' : ` or $SORTIE_CLUSTER, or set \`default\` in ${this.config.path}`;
    throw new SortieError('usage', `This needs one cluster, and there are several: ${names}.`, {
      hint: `Choose with --on NAME${otherWays}.`,
    });
  }

  async names(): Promise<readonly string[]> {
    return this.options.on ?? allClusters(this.config);
  }

  async open(name = this.selected()): Promise<ClusterHandle> {
    return this.#open(name, this.options.interactive);
  }

  /** The answers of all that give one, with a note for each of the others. It fails only when none answers. */
  async ask<T>(question: Question<T>, signal?: AbortSignal): Promise<T[]> {
    const names = await this.names();
    if (names.length === 1) return [await question(await this.open(names[0]), this.#withOwnSignal(signal))];
    const answers = await Promise.all(names.map((name) => this.askQuietly(name, question, signal)));
    const errors = answers.flatMap(({ error }) => error ?? []);
    if (errors[0] && errors.every(({ code }) => code === 'usage')) throw errors[0];
    // When all have failed, the last error is thrown and the others become notes.
    const fatal = errors.length === names.length ? answers.pop()?.error : undefined;
    for (const { name, error } of answers) if (error) this.noteLeftOut(name, error);
    if (fatal) throw fatal;
    return answers.flatMap((answer) => (answer.error ? [] : [answer.value]));
  }

  /** Asks one of several: with no prompt, and with a short timeout for one that cannot be reached. */
  async askQuietly<T>(name: string, question: Question<T>, signal?: AbortSignal): Promise<Answer<T>> {
    const timeout = new AbortController();
    const stop = AbortSignal.any([timeout.signal, this.#withOwnSignal(signal)]);
    try {
      const cluster = await this.#open(name, false);
      abortWhenTooSlow(cluster, timeout).catch(() => {});
      return { name, value: await unlessAborted(question(cluster, stop), stop) };
    } catch (error) {
      throwIfAborted(this.#withOwnSignal(signal));
      if (!(error instanceof SortieError)) throw error;
      if (error.code === 'login_required' || error.code === 'connection_failed') void this.#close(name);
      return { name, error };
    } finally {
      timeout.abort();
    }
  }

  noteLeftOut(name: string, error: SortieError): void {
    const why = error.code === 'login_required' ? `It needs a login: sortie cluster login ${name}` : error.message;
    this.onNote?.(`Leaving out ${name}. ${why}`);
  }

  async list(filter: ListOptions = {}): Promise<RunStatus[]> {
    const lists = await this.ask((cluster, signal) => cluster.list({ ...filter, signal }), filter.signal);
    return lists.length === 1 ? lists.flat() : newestFirst(lists.flat());
  }

  async close({ except }: { except?: Cluster } = {}): Promise<void> {
    const names = [...this.#opened.keys()].filter((name) => name !== except?.name);
    await Promise.all(names.map((name) => this.#close(name)));
  }

  #open(name: string, interactive: boolean | undefined) {
    const onNote = (text: string) => this.onNote?.(text);
    const opening =
      this.#opened.get(name) ??
      locateCluster(this.config, name, { ...this.options, onNote }).then((spec) =>
        openCluster(spec, { interactive, onNote, preconnector: this.options.preconnector }),
      );
    this.#opened.set(name, opening);
    return opening;
  }

  async #close(name: string): Promise<void> {
    const opening = this.#opened.get(name);
    this.#opened.delete(name);
    await (await opening?.catch(() => undefined))?.close();
  }

  #withOwnSignal(signal: AbortSignal | undefined): AbortSignal {
    return AbortSignal.any([signal, this.options.signal].filter((each) => each !== undefined));
  }
}

export function newestFirst(runs: readonly RunStatus[]): RunStatus[] {
  const time = (run: RunStatus) => Date.parse(run.submittedAt ?? '') || 0;
  return runs.toSorted((a, b) => time(b) - time(a));
}

/** Aborts once the cluster has had enough time for the stage that its connection has reached. */
async function abortWhenTooSlow({ name, agent }: ClusterHandle, timeout: AbortController): Promise<void> {
  let waited = 0;
  const isOnItsWay = async () => {
    if (agent.greeting) return agent.isOpen && waited < ANSWER_MS;
    return waited < GREET_MS && (!agent.ssh || agent.ssh.isConnected());
  };
  do {
    await sleep(CONNECT_MS, timeout.signal);
    waited += CONNECT_MS;
  } while (await isOnItsWay());
  timeout.abort(
    new SortieError('connection_failed', `${name} did not answer within ${waited / 1000}s.`, {
      hint: `\`sortie cluster check ${name}\` tests the connection.`,
    }),
  );
}

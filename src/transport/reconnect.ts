// Decides what to do after a session was lost or did not open: try again, by which route and how soon, or give up.
// Sites ban users who keep failing to log in, so a refused login is never repeated.
import { sleep } from '../core/abort.js';
import { SortieError } from '../core/errors.js';
import { trace } from '../core/trace.js';
import type { OpenChannel, Route } from './channel.js';
import type { ConnectionLost } from './connection-lost.js';
import type { Ssh } from './ssh.js';
import { sshFailuresIn } from './ssh-failure.js';

const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 10_000;
/** A cluster that has never answered gets this many more tries after transient failures. */
const MAX_TRANSIENT_FAILURES = 6;

/** While sshd allows no more sessions: the longest pause, when the user is told, and how often ssh is tried again. */
const AT_SESSION_LIMIT = { maxPauseMs: 2000, noteAfterFailures: 6, sshEvery: 8 };

interface PolicyOptions {
  clusterName: string;
  ssh: Ssh | undefined;
  /** Whether ssh may prompt on the terminal. */
  interactive: boolean | undefined;
  onNote(text: string): void;
  /** Cuts a pause short. */
  signal: AbortSignal;
}

/** How the next session should differ from a usual one. */
interface Advice {
  preferredRoute?: Route;
  /** Send the program, even if the login node probably has it. */
  sendProgram?: boolean;
}

export class ReconnectPolicy {
  readonly #options: PolicyOptions;
  #advice: Advice = {};
  #latest: Pick<OpenChannel, 'route' | 'wasShared'> = { route: 'login' };
  /** How many sessions in a row did not open. */
  #failures = 0;
  #hasPrompted = false;
  #wasLoginRefused = false;

  constructor(options: PolicyOptions) {
    this.#options = options;
  }

  /** The advice holds for one session only. */
  takeAdvice(): Advice {
    const advice = this.#advice;
    this.#advice = {};
    return advice;
  }

  recordChannel({ route, wasShared }: OpenChannel): void {
    this.#latest = { route, wasShared };
  }

  /** Resolves when it is time for another try, and rejects when another try makes no sense. */
  async recover(lost: ConnectionLost, { hasEverAnswered }: { hasEverAnswered: boolean }): Promise<void> {
    const { clusterName, onNote } = this.#options;
    const { route } = this.#latest;
    const failures = sshFailuresIn(lost.stderr);

    if (lost.lackedProgram) {
      this.#advice = { sendProgram: true, preferredRoute: route };
      return this.#traceDecision('send-program');
    }
    if (lost.wasOpen) {
      this.#failures = 0;
      this.#hasPrompted = false;
      // A peer that exits ends the sessions that ran inside its own, and that is not worth a note.
      if (route !== 'peer') onNote(`Lost the connection to ${clusterName}; reconnecting.`);
    } else if (route === 'preconnect') {
      // That ssh was not allowed to log in, so its failure says nothing about the cluster.
      return;
    } else if (failures.includes('sessionLimit')) {
      this.#avoidSessionLimit(failures.includes('needsPrompt'));
    } else if (failures.includes('needsPrompt')) {
      if (failures.includes('hostKeyChanged')) throw this.giveUp(lost);
      return this.#logInWithPrompt(lost);
    } else if (route === 'shared') {
      this.#advice.preferredRoute = 'login';
    } else if (!hasEverAnswered && route !== 'peer' && !this.#isWorthRetrying(failures.includes('transient'))) {
      this.#failures = 0;
      throw this.giveUp(lost);
    }
    await this.#pause(failures.includes('sessionLimit') ? AT_SESSION_LIMIT.maxPauseMs : MAX_PAUSE_MS);
  }

  /** The error with which to stop trying. */
  giveUp({ stderr }: ConnectionLost): SortieError {
    const { clusterName } = this.#options;
    this.#traceDecision('give-up', { code: 'connection_failed' });
    const hint = sshFailuresIn(stderr).includes('notInstalled')
      ? 'Install the OpenSSH client.'
      : `Check the network and the cluster's \`ssh\` setting; \`sortie cluster check ${clusterName}\` tests them.`;
    const message = `Cannot reach ${clusterName}: ${stderr || 'the connection closed'}`;
    return new SortieError('connection_failed', message, { hint });
  }

  /** Whether a cluster that has never answered deserves another try. */
  #isWorthRetrying(isTransient: boolean): boolean {
    // A shared connection may have died unnoticed, so its first failure proves nothing.
    if (this.#latest.wasShared && this.#failures === 0) return true;
    return isTransient && this.#failures < MAX_TRANSIENT_FAILURES;
  }

  /** Mostly tries a peer's session. Now and then it tries a login of its own, unless one was refused before. */
  #avoidSessionLimit(wasLoginRefused: boolean): void {
    const { clusterName, ssh, onNote } = this.#options;
    const { sshEvery, noteAfterFailures } = AT_SESSION_LIMIT;
    if (ssh && wasLoginRefused) {
      ssh.loginNeedsPrompt = true;
      this.#wasLoginRefused = true;
    }
    const isTimeForLogin = (this.#failures + 1) % sshEvery === 0 && !this.#wasLoginRefused;
    this.#advice.preferredRoute = isTimeForLogin ? 'login' : 'peer';
    if (this.#failures === noteAfterFailures) {
      onNote(`${clusterName} allows no more sessions on this connection; waiting for one.`);
    }
  }

  /** Prompts once at most, until a session has opened. */
  async #logInWithPrompt({ stderr }: ConnectionLost): Promise<void> {
    const { clusterName, ssh, interactive } = this.#options;
    if (interactive && !this.#hasPrompted) {
      this.#traceDecision('prompt-for-login');
      this.#hasPrompted = true;
      this.#advice.sendProgram = true;
      if (await ssh?.login()) return;
    }
    this.#traceDecision('give-up', { code: 'login_required' });
    throw new SortieError('login_required', `${clusterName} did not let sortie in. ssh says: ${stderr}`, {
      hint: `Run \`sortie cluster login ${clusterName}\` on a terminal to answer its questions once.`,
    });
  }

  /** Exponential backoff, with jitter so that many clients do not come back at the same moment. */
  async #pause(maxMs: number): Promise<void> {
    const backoffMs = Math.min(FIRST_PAUSE_MS * 2 ** this.#failures, maxMs);
    const pauseMs = Math.round(backoffMs * (0.5 + Math.random()));
    this.#failures++;
    this.#traceDecision('retry', { pauseMs, preferredRoute: this.#advice.preferredRoute });
    // If the agent was closed meanwhile, the next try reports that.
    await sleep(pauseMs, this.#options.signal).catch(() => {});
  }

  #traceDecision(decision: string, details: Record<string, string | number | undefined> = {}): void {
    trace('reconnect', { cluster: this.#options.clusterName, decision, failures: this.#failures, ...details });
  }
}

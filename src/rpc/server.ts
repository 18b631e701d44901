// Calls the library's functions and methods by name. It lists none of them, so a new one needs no change here.
import { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { JSONRPCClient } from 'json-rpc-2.0';
import * as library from '../index.js';
import { Arguments } from './arguments.js';
import { followParent, type ParentState } from './follow-parent.js';
import { Results } from './results.js';
import { giveStdinBack } from './shared-stdio.js';
import { offerAsSocket } from './socket.js';

/** How long aborted calls may take to clean up, and then the sessions to close, once the parent has gone. */
const SHUTDOWN_STEP_MS = 4000;

interface CallParams extends ParentState {
  /** A handle, or null for a function of the library itself. */
  target: number | null;
  method: string;
  args: unknown[];
}

export class LibraryServer {
  readonly #results = new Results();
  readonly #signals = new Map<number, AbortController>();
  readonly #pending = new Set<Promise<unknown>>();
  /** What the library's own functions have returned, by handle. Each holds a session. */
  readonly #connections = new Map<number, Partial<AsyncDisposable>>();
  /** An iterator goes on using its arguments after the call has returned. By handle. */
  readonly #iterators = new Map<number, Arguments>();

  constructor(private readonly parent: JSONRPCClient) {}

  call(params: CallParams): Promise<unknown> {
    const call = this.#call(params).finally(() => this.#pending.delete(call));
    this.#pending.add(call);
    return call;
  }

  /** Reads a property, and waits for it if it is a promise. */
  async get({ target, name }: { target: number; name: string }): Promise<unknown> {
    return this.#results.encode(await Reflect.get(this.#results.held(target), name));
  }

  abort({ signal }: { signal: number }): void {
    this.#signals.get(signal)?.abort();
  }

  /** The parent has no more use for a handle. */
  async release({ target }: { target: number }): Promise<void> {
    const held = this.#results.held(target);
    const [connection, args] = [this.#connections.get(target), this.#iterators.get(target)];
    this.#results.forget(target);
    this.#connections.delete(target);
    this.#iterators.delete(target);
    if (args) {
      for (const controller of args.signals.values()) controller.abort();
      this.#forgetSignals(args);
      await (held as AsyncIterator<unknown>).return?.();
    }
    await connection?.[Symbol.asyncDispose]?.();
  }

  /** Stops the calls and closes the sessions. Runs and allocations carry on. */
  async shutDown(): Promise<void> {
    const briefly = (work: Iterable<unknown>) => Promise.race([Promise.allSettled(work), sleep(SHUTDOWN_STEP_MS)]);
    this.parent.rejectAllPendingRequests('The parent has gone.');
    for (const controller of this.#signals.values()) controller.abort();
    await briefly(this.#pending);
    await briefly([...this.#connections.keys()].map((target) => this.release({ target })));
  }

  async #call({ target, method, args: sent, ...state }: CallParams): Promise<unknown> {
    followParent(state);
    const owner = target === null ? library : this.#results.held(target);
    const args = new Arguments(sent, this.parent, this.#results);
    for (const [id, controller] of args.signals) this.#signals.set(id, controller);
    try {
      const key = method === 'asyncDispose' ? Symbol.asyncDispose : method;
      const result = await Reflect.get(owner, key).apply(owner, args.values);
      await args.flush();
      if (result instanceof Duplex) return await offerAsSocket(result);
      if (result?.[Symbol.asyncIterator]) return this.#holdIterator(result, args);
      const encoded = this.#results.encode(result) as { handle?: number } | undefined;
      if (target === null && encoded?.handle) this.#connections.set(encoded.handle, result);
      return encoded;
    } finally {
      if (method === 'shell') giveStdinBack();
      if (![...this.#iterators.values()].includes(args)) this.#forgetSignals(args);
    }
  }

  /** The parent then calls its `next`. */
  #holdIterator(iterable: AsyncIterable<unknown>, args: Arguments): number {
    const handle = this.#results.hold(iterable[Symbol.asyncIterator]());
    this.#iterators.set(handle, args);
    return handle;
  }

  #forgetSignals(args: Arguments): void {
    for (const id of args.signals.keys()) this.#signals.delete(id);
  }
}

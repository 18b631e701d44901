// Arguments that JSON cannot hold arrive as markers. Each becomes an object that calls back into the parent.
import { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { JSONRPCClient } from 'json-rpc-2.0';
import { fromErrorResponse } from './errors.js';
import type { Results } from './results.js';

type Marker =
  | { $sortie: 'undefined' }
  | { $sortie: 'bytes'; base64: string }
  | { $sortie: 'handle' | 'signal' | 'listener' | 'function' | 'readable' | 'writable'; id: number };

/** How much output may wait for the parent before the sender is slowed down. */
const WRITE_BUFFER_BYTES = 1 << 20;

/** The arguments of one call. */
export class Arguments {
  readonly values: unknown[];
  /** By the ids that the parent gave them. */
  readonly signals = new Map<number, AbortController>();
  readonly #outputs: Writable[] = [];

  constructor(
    sent: unknown[],
    private readonly parent: JSONRPCClient,
    private readonly results: Results,
  ) {
    this.values = sent.map((value) => this.#revive(value));
  }

  /** Resolves when the parent has taken everything that the call wrote. */
  async flush(): Promise<void> {
    await Promise.all(this.#outputs.map((output) => finished(output.end())));
  }

  #revive(value: unknown): unknown {
    if (Array.isArray(value)) return value.map((item) => this.#revive(item));
    if (typeof value !== 'object' || value === null) return value;
    if ('$sortie' in value) return this.#fromMarker(value as Marker);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.#revive(item)]));
  }

  #fromMarker(marker: Marker): unknown {
    switch (marker.$sortie) {
      case 'undefined':
        return undefined;
      case 'bytes':
        return Buffer.from(marker.base64, 'base64');
      case 'handle':
        return this.results.held(marker.id);
      case 'signal':
        return this.#signal(marker.id);
      case 'listener':
        return (...args: unknown[]) => this.parent.notify('callback', this.#callbackParams(marker.id, args));
      case 'function':
        return (...args: unknown[]) => this.#callBack(marker.id, args);
      case 'readable':
        return this.#readable(marker.id);
      case 'writable':
        return this.#writable(marker.id);
    }
  }

  #signal(id: number): AbortSignal {
    const controller = new AbortController();
    this.signals.set(id, controller);
    return controller.signal;
  }

  #readable(id: number): Readable {
    const readChunk = () => this.#callBack(id, []);
    async function* chunks() {
      for (let chunk = await readChunk(); chunk !== ''; chunk = await readChunk()) yield Buffer.from(chunk, 'base64');
    }
    // The parent knows of its own error, and raises it.
    return Readable.from(chunks(), { objectMode: false }).on('error', () => {});
  }

  #writable(id: number): Writable {
    const output = new Writable({
      highWaterMark: WRITE_BUFFER_BYTES,
      writev: (waiting, done) => {
        this.#callBack(id, [Buffer.concat(waiting.map(({ chunk }) => chunk))]).then(() => done(), done);
      },
    });
    this.#outputs.push(output);
    return output.on('error', () => {});
  }

  async #callBack(id: number, args: unknown[]): Promise<string> {
    return this.parent.request('callback', this.#callbackParams(id, args)).then(undefined, (error) => {
      throw fromErrorResponse(error);
    });
  }

  #callbackParams(id: number, args: unknown[]) {
    return { id, args: this.results.encode(args.filter((arg) => !(arg instanceof AbortSignal))) };
  }
}

// What the transport writes to the trace under SORTIE_DEBUG. See src/core/trace.ts for what may go in.
import type { ChildProcess } from 'node:child_process';
import { isDebugging } from '../core/debug.js';
import { errorCodeOf, trace } from '../core/trace.js';
import { type ArgumentsOf, describeArguments, type Operation } from '../protocol/operation.js';

/** Traces a process's start and end. Its arguments are left out, since ssh options can hold secrets. */
export function traceProcess(
  program: 'ssh' | 'bash',
  child: ChildProcess,
  details: { purpose: string; session?: string },
): void {
  if (!isDebugging()) return;
  const { pid } = child;
  const startedAt = performance.now();
  trace(`${program}-start`, { pid, ...details });
  child.once('error', (error) => trace(`${program}-end`, { pid, error: errorCodeOf(error) }));
  child.once('exit', (status, signal) => {
    trace(`${program}-end`, { pid, status: status ?? signal ?? undefined, ms: millisecondsSince(startedAt) });
  });
}

/** Counts the bytes of one call, and traces its end. */
export interface CallTrace {
  sentBytes: number;
  receivedBytes: number;
  /** `status` is the operation's exit status, or a word for why there is none. */
  end(status: number | string, error?: unknown): void;
}

/** Traces the start of a call. Returns undefined unless debugging is on. */
export function traceCall<O extends Operation>(
  call: { session: string; id: number },
  operation: O,
  values: ArgumentsOf<O>,
  encoded: readonly string[],
): CallTrace | undefined {
  if (!isDebugging()) return undefined;
  const subject = { operation: operation.name, ...call };
  const startedAt = performance.now();
  trace('call', { ...subject, arguments: describeArguments(operation, values) || undefined });
  return {
    sentBytes: encoded.reduce((sum, argument) => sum + Buffer.byteLength(argument), 0),
    receivedBytes: 0,
    end(status, error) {
      const { sentBytes, receivedBytes } = this;
      const code = error === undefined ? undefined : errorCodeOf(error);
      trace('call-end', { ...subject, status, code, ms: millisecondsSince(startedAt), sentBytes, receivedBytes });
    },
  };
}

const millisecondsSince = (start: number) => Math.round(performance.now() - start);

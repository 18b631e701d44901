// Joins the caller's streams to commands that run on the cluster.

import { once } from 'node:events';
import { Readable, type Writable } from 'node:stream';
import type { RemoteCommand } from '../transport/command.js';
import type { ExecOptions, ExecResult } from './types.js';

const NEWLINE = 10;
const LONGEST_LINE = 1024 * 1024;

/** Gives every command all of the input. Returns a function that undoes that. */
export function pipeInput(stdin: ExecOptions['stdin'], commandInputs: readonly Writable[]): () => void {
  const source = stdin instanceof Readable ? stdin : Readable.from(stdin?.length ? [Buffer.from(stdin)] : []);
  source.setMaxListeners(source.getMaxListeners() + commandInputs.length);
  for (const input of commandInputs) {
    // A command may end without reading its input.
    input.on('error', () => {});
    source.pipe(input);
    source.once('error', () => input.end());
  }
  return () => {
    for (const input of commandInputs) source.unpipe(input);
  };
}

/** Output goes to the caller's own streams, with `prefix` before each line, or else into the result. */
export async function collectOutput(
  command: RemoteCommand,
  host: string,
  { stdout, stderr }: Pick<ExecOptions, 'stdout' | 'stderr'>,
  prefix = '',
): Promise<ExecResult> {
  const outputs = Promise.all([drain(command.stdout, stdout, prefix), drain(command.stderr, stderr, prefix)]);
  const [[out, errors]] = await Promise.all([outputs, command.exitCode.catch(() => {})]);
  return { host, stdout: out, stderr: errors, exitCode: await command.exitCode };
}

async function drain(source: Readable, target: Writable | undefined, prefix: string): Promise<string> {
  const kept: Buffer[] = [];
  for await (const chunk of target && prefix ? prefixed(source, Buffer.from(prefix)) : source) {
    if (!target) kept.push(chunk);
    else if (!target.write(chunk) && !target.destroyed) await once(target, 'drain');
  }
  return Buffer.concat(kept).toString();
}

async function* prefixed(source: Readable, prefix: Buffer): AsyncGenerator<Buffer> {
  let rest: Buffer = Buffer.alloc(0);
  const unfinished = () => Buffer.concat([prefix, rest, Buffer.of(NEWLINE)]);
  for await (const chunk of source) {
    const lines: Buffer[] = [];
    rest = Buffer.concat([rest, chunk]);
    for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
      lines.push(prefix, rest.subarray(0, end + 1));
      rest = rest.subarray(end + 1);
    }
    if (rest.length > LONGEST_LINE) {
      lines.push(unfinished());
      rest = Buffer.alloc(0);
    }
    if (lines.length > 0) yield Buffer.concat(lines);
  }
  if (rest.length > 0) yield unfinished();
}

import { spawn } from 'node:child_process';

export interface ProcessOptions {
  input?: string | Uint8Array;
  env?: Record<string, string | undefined>;
  cwd?: string;
}

/** Runs a program to its end: `{code, signal, stdout, stderr, stdoutBytes}`. */
export function runProcess(program: string, args: string[], options: ProcessOptions = {}) {
  return startProcess(program, args, { ...options, input: options.input ?? '' }).ended;
}

/** A running program whose `stdout` and `stderr` are the text so far. Without `input`, its `stdin` stays open. */
export function startProcess(program: string, args: string[], { input, env, cwd }: ProcessOptions = {}) {
  const child = spawn(program, args, { env, cwd });
  const out: Buffer[] = [];
  const errors: Buffer[] = [];
  child.stdout.on('data', (chunk) => out.push(chunk));
  child.stderr.on('data', (chunk) => errors.push(chunk));
  // A program may end without reading its input.
  child.stdin.on('error', () => {});
  if (input !== undefined) child.stdin.end(input);
  const ended = new Promise<{ code; signal; stdout: string; stderr: string; stdoutBytes: Buffer }>(
    (resolve, reject) => {
      child.on('error', reject);
      child.on('close', (code, signal) => {
        const stdoutBytes = Buffer.concat(out);
        resolve({
          code,
          signal,
          stdout: stdoutBytes.toString(),
          stderr: Buffer.concat(errors).toString(),
          stdoutBytes,
        });
      });
    },
  );
  return {
    child,
    pid: child.pid,
    stdin: child.stdin,
    kill: (signal?: NodeJS.Signals) => child.kill(signal),
    ended,
    get stdout() {
      return Buffer.concat(out).toString();
    },
    get stderr() {
      return Buffer.concat(errors).toString();
    },
  };
}

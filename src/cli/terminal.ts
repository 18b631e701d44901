// Writing to the user. Data goes to stdout. Notes go to stderr, as does the status line: one animated line, which is
// erased before anything else is written.

import { allowManyListeners } from '../core/abort.js';
import { errorColors, understandsEscapes } from './colors.js';
import { oneLine, withoutEscapes } from './escapes.js';
import { OWN_FAILURE } from './exit-codes.js';
import { jsonPieces } from './json-pieces.js';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
/** Work that ends before the first frame shows no status line at all. */
const FRAME_MS = 100;
const NEWLINE_BYTE = 10;
const ERASE_TO_END_OF_LINE = '\x1b[K';
export const WRAPPING_OFF = '\x1b[?7l';
export const WRAPPING_ON = '\x1b[?7h';

export const hasStatusLine = understandsEscapes(process.stderr);
export const canPrompt = (): boolean => process.stderr.isTTY === true && process.stdin.isTTY === true;

const statusLine = { text: '', isDrawn: false, frame: 0, timer: undefined as NodeJS.Timeout | undefined };
/** True while a job's output has left the cursor in the middle of a line. */
let isMidLine = false;
let brokenPipeExitCode = 0;

for (const stream of [process.stdout, process.stderr]) {
  allowManyListeners(stream);
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') process.exit(brokenPipeExitCode);
    if (stream === process.stdout) process.stderr.write(`error: Cannot write the output: ${error.message}\n`);
    process.exit(OWN_FAILURE);
  });
}

/** Sets the exit code for when the reader of the output goes away, as `head` does. */
export function setBrokenPipeExitCode(code: number): void {
  brokenPipeExitCode = code;
}

/** Resolves when the reader has taken the data. */
export function write(data: string | Uint8Array, stream: NodeJS.WriteStream = process.stdout): Promise<void> {
  const mixesWithNotes = stream.isTTY || stream === process.stderr;
  if (data.length > 0 && mixesWithNotes) {
    eraseStatusLine();
    isMidLine = data.at(-1) !== (typeof data === 'string' ? '\n' : NEWLINE_BYTE);
  }
  return new Promise((resolve) => {
    stream.write(data, (error) => {
      // After an error, the listener above ends the process.
      if (!error) resolve();
    });
  });
}

export const print = (lines: string | readonly string[]): Promise<void> =>
  write(typeof lines === 'string' ? `${lines}\n` : lines.map((line) => `${line}\n`).join(''));

export async function printJson(value: unknown): Promise<void> {
  // The last piece goes with its newline, so a value of one piece is one write.
  let held = '';
  for (const piece of jsonPieces(value)) {
    if (held) await write(held);
    held = piece;
  }
  await print(held);
}

/** The line may hold colours, so the caller must remove the escapes from any text that is not sortie's own. */
export function printToStderr(line: string): void {
  void write(`${isMidLine ? '\n' : ''}${line}\n`, process.stderr);
}

/** A dimmed remark on stderr. It is safe for any text. */
export const note = (text: string): void => printToStderr(errorColors.dim(withoutEscapes(text)));

/** Shows what is going on, on a terminal only. The text stays until it is replaced, or `undefined` removes it. */
export function setStatusLine(text: string | undefined): void {
  if (!hasStatusLine) return;
  statusLine.text = oneLine(text ?? '');
  if (text) {
    statusLine.timer ??= setInterval(drawStatusLine, FRAME_MS).unref();
  } else {
    clearInterval(statusLine.timer);
    statusLine.timer = undefined;
    eraseStatusLine();
  }
}

/** Waits until all output has been taken, since `process.exit` would drop it. */
export async function flush(): Promise<void> {
  setStatusLine(undefined);
  const unfinished = [process.stdout, process.stderr].filter((stream) => stream.writableLength > 0);
  await Promise.all(unfinished.map((stream) => write('', stream)));
}

function drawStatusLine(): void {
  if (isMidLine) return;
  const spinner = errorColors.cyan(SPINNER[statusLine.frame++ % SPINNER.length]);
  // With wrapping off, the terminal itself cuts the line to its width.
  process.stderr.write(`\r${WRAPPING_OFF}${spinner} ${statusLine.text}${ERASE_TO_END_OF_LINE}${WRAPPING_ON}`);
  statusLine.isDrawn = true;
}

function eraseStatusLine(): void {
  if (statusLine.isDrawn) process.stderr.write(`\r${ERASE_TO_END_OF_LINE}`);
  statusLine.isDrawn = false;
}

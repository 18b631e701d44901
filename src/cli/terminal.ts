// Data goes to stdout; notes and the one animated line go to stderr.
import picocolors from 'picocolors';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
/** Work that is over this soon shows no line at all. */
const FRAME_MS = 100;
const ESCAPES = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]?/g;
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

const isFancy = (stream: NodeJS.WriteStream) => stream.isTTY === true && process.env.TERM !== 'dumb';
const colorsOf = (stream: NodeJS.WriteStream) => picocolors.createColors(isFancy(stream) && !process.env.NO_COLOR);

export type Colors = ReturnType<typeof colorsOf>;
export const colors = colorsOf(process.stdout);
export const errorColors = colorsOf(process.stderr);
export const isAnimated = isFancy(process.stderr);
export const canAsk = (): boolean => process.stderr.isTTY === true && process.stdin.isTTY === true;

const live = { text: '', drawn: false, frame: 0, timer: undefined as NodeJS.Timeout | undefined };
/** A job's output has left the cursor inside a line. */
let midLine = false;
let cutOffCode = 0;

for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') process.exit(cutOffCode);
    if (stream === process.stdout) process.stderr.write(`error: Cannot write the output: ${error.message}\n`);
    process.exit(125);
  });
}

/** The exit code when the reader of the output goes away. */
export function exitWhenCutOff(code: number): void {
  cutOffCode = code;
}

/** Resolves when the reader has taken it. */
export function write(data: string | Uint8Array, stream: NodeJS.WriteStream = process.stdout): Promise<void> {
  if (data.length && (stream.isTTY || stream === process.stderr)) {
    eraseLive();
    midLine = data.at(-1) !== (typeof data === 'string' ? '\n' : 10);
  }
  // A failed write never resolves: the error listener ends the process.
  return new Promise((resolve) => stream.write(data, (error) => error || resolve()));
}

export const print = (lines: string | readonly string[]): Promise<void> =>
  write(typeof lines === 'string' ? `${lines}\n` : lines.map((line) => `${line}\n`).join(''));

export const printJson = (value: unknown): Promise<void> => print(JSON.stringify(value, null, 2));

/** A line on stderr, which the caller has made safe. */
export function say(line: string): void {
  void write(`${midLine ? '\n' : ''}${line}\n`, process.stderr);
}

export const note = (text: string): void => say(errorColors.dim(withoutEscapes(text)));

/** Shows what is going on, on a terminal only, until it is replaced or `undefined` removes it. */
export function showLive(text: string | undefined): void {
  if (!isAnimated) return;
  live.text = oneLine(text ?? '');
  if (text) {
    live.timer ??= setInterval(drawLive, FRAME_MS).unref();
  } else {
    clearInterval(live.timer);
    live.timer = undefined;
    eraseLive();
  }
}

export async function flush(): Promise<void> {
  showLive(undefined);
  await Promise.all([process.stdout, process.stderr].map((stream) => stream.writableLength && write('', stream)));
}

/** Text from elsewhere, unable to move the cursor or change the terminal. Lines and tabs stay. */
export const withoutEscapes = (text: string): string => text.replace(ESCAPES, '').replace(CONTROLS, '');

export const oneLine = (text: string): string => withoutEscapes(text).replace(/[\t\n]+/g, ' ');

function drawLive(): void {
  if (midLine) return;
  const frame = errorColors.cyan(FRAMES[live.frame++ % FRAMES.length]);
  // With wrapping off, the terminal itself cuts the line to its width.
  process.stderr.write(`\r\x1b[?7l${frame} ${live.text}\x1b[K\x1b[?7h`);
  live.drawn = true;
}

function eraseLive(): void {
  if (live.drawn) process.stderr.write('\r\x1b[K');
  live.drawn = false;
}

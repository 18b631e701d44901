import picocolors from 'picocolors';

export type Colors = ReturnType<typeof picocolors.createColors>;

/** Whether the stream is a terminal that understands colours and cursor movement. */
export const understandsEscapes = (stream: NodeJS.WriteStream): boolean =>
  stream.isTTY === true && process.env.TERM !== 'dumb';

const colorsFor = (stream: NodeJS.WriteStream): Colors =>
  picocolors.createColors(understandsEscapes(stream) && !process.env.NO_COLOR);

/** For text that goes to stdout. */
export const colors = colorsFor(process.stdout);

/** For text that goes to stderr. */
export const errorColors = colorsFor(process.stderr);

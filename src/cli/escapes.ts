// Text from a job or a cluster must not be able to move the cursor or change the user's terminal.

/** In order: control sequences (CSI), strings such as a window's title (OSC and the like), and short escapes. */
const ESCAPE_SEQUENCES =
  /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]?/g;
/** All but tab and newline. They include Unicode's line separators and direction overrides. */
const CONTROL_CHARACTERS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

/** Newlines and tabs stay. */
export const withoutEscapes = (text: string): string =>
  text.replace(ESCAPE_SEQUENCES, '').replace(CONTROL_CHARACTERS, '');

/** Like `withoutEscapes`, but newlines and tabs become spaces. */
export const oneLine = (text: string): string => withoutEscapes(text).replace(/[\t\n]+/g, ' ');

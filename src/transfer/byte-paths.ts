// A file's name may hold any bytes, so transfers keep paths as strings of one character a byte.

export const toBytes = (text: string): string => Buffer.from(text).toString('latin1');

/** For people and for JSON. A plain name is not copied. */
export const toText = (bytes: string): string =>
  /[\x80-\xff]/.test(bytes) ? Buffer.from(bytes, 'latin1').toString() : bytes;

/** For node:fs. */
export const onDisk = (bytes: string): Buffer => Buffer.from(bytes, 'latin1');

/** For an operation on the cluster, which undoes it with `printf %b`. */
export const escaped = (bytes: string): string =>
  bytes.replace(/[^ -[\]-~]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`);

export const escapedList = (paths: readonly string[]): string => escaped(paths.map((path) => `${path}\0`).join(''));

/** For a message: with control characters made visible, and the middle of a very long one left out. */
export function shownName(path: string): string {
  const name = JSON.stringify(toText(path)).slice(1, -1);
  return name.length > 600 ? `${name.slice(0, 300)} ... ${name.slice(-280)}` : name;
}

/** A few names for a message. */
export function someNames(paths: readonly string[]): string {
  const shown = paths.slice(0, 5).map(shownName);
  return shown.join(', ') + (paths.length > shown.length ? ` and ${paths.length - shown.length} more` : '');
}

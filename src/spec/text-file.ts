import { closeSync, openSync, readdirSync, readSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { type ErrorCode, SortieError } from '../errors.js';
import { didYouMean } from './shape.js';
import { formatBytes } from './units.js';

const MEGABYTE = 1024 * 1024;

/** Reads a file that a person wrote, in whatever way their editor saved it. `label` is its name in messages. */
export function readTextFile(path: string, label: string, code: ErrorCode, limit = MEGABYTE): string {
  const bytes = readAtMost(path, label, code, limit);
  const text = decode(bytes);
  if (text === undefined) {
    const lines = bytes.toString('utf8').split('\n');
    const line = lines.findIndex((each) => each.includes('\ufffd')) + 1;
    const place = line && !bytes.includes(0) ? `${label}:${line}` : label;
    throw new SortieError(code, `${place}: This is not text in UTF-8 or UTF-16.`, { hint: 'Save it as UTF-8 text.' });
  }
  if (/^\s*```/.test(text)) {
    const hint = 'Remove the lines with ``` at its start and end.';
    throw new SortieError(code, `${label}:1: The text is inside a Markdown code fence.`, { hint });
  }
  // A lone CR is a line end only in a file that has no other kind.
  return text.replace(/^\ufeff+/, '').replace(text.includes('\n') ? /\r+\n/g : /\r/g, '\n');
}

function decode(bytes: Buffer): string | undefined {
  const [first, second] = bytes;
  const little = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const big = (first === 0xfe && second === 0xff) || (first === 0 && second !== 0);
  try {
    const text = new TextDecoder(little ? 'utf-16le' : big ? 'utf-16be' : 'utf-8', { fatal: true }).decode(bytes);
    return text.includes('\0') ? undefined : text;
  } catch {
    return undefined;
  }
}

// Reads in pieces, as a pipe or a device does not tell its size.
function readAtMost(path: string, label: string, code: ErrorCode, limit: number): Buffer {
  const pieces: Buffer[] = [];
  let size = 0;
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, 'r');
    while (size <= limit) {
      const piece = Buffer.allocUnsafe(65_536);
      const length = readSync(descriptor, piece);
      if (length === 0) return Buffer.concat(pieces);
      pieces.push(piece.subarray(0, length));
      size += length;
    }
  } catch (cause) {
    const reason = (cause as NodeJS.ErrnoException).code;
    if (reason === 'ENOENT' || reason === 'ENOTDIR') {
      throw new SortieError(code, `There is no file ${label}.`, { hint: missingFileHint(path), cause });
    }
    const why = reason === 'EISDIR' ? 'it is a folder' : reason === 'EACCES' ? 'permission denied' : reason;
    throw new SortieError(code, `Cannot read ${label}: ${why}.`, { hint: 'Name a file that you can read.', cause });
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
  throw new SortieError('too_large', `${label} is larger than the limit of ${formatBytes(limit)}.`, {
    hint: 'Check that it is the right file. Data belongs in files of the project, and a long sweep in a CSV table.',
  });
}

export function missingFileHint(path: string): string {
  try {
    const neighbours = readdirSync(dirname(path)).slice(0, 5000);
    return didYouMean(basename(path), neighbours) ?? `Looked for ${join(path)}.`;
  } catch {
    return `The folder ${dirname(path)} does not exist either.`;
  }
}

import { closeSync, openSync, readSync } from 'node:fs';
import { type ErrorCode, SortieError } from '../../core/errors.js';
import { missingFileHint } from '../local-paths.js';
import { formatBytes } from '../units.js';
import { decodeText } from './decode.js';

export const MOST_TEXT_BYTES = 1024 * 1024;
const READ_ERRORS: Record<string, string> = { EISDIR: 'it is a folder', EACCES: 'permission denied' };

/** Reads a file that a person wrote, with every line end as LF. `label` is its name in messages. */
export function readTextFile(path: string, label: string, code: ErrorCode, limit = MOST_TEXT_BYTES): string {
  return textOfFile(readAtMost(path, label, code, limit), label, code, limit);
}

/** The same for a file's content. */
export function textOfFile(content: Buffer, label: string, code: ErrorCode, limit = MOST_TEXT_BYTES): string {
  if (content.length > limit) {
    throw new SortieError('too_large', `${label} is larger than the limit of ${formatBytes(limit)}.`, {
      hint: 'Check that it is the right file. Data belongs in files of the project, and a long sweep in a CSV table.',
    });
  }
  const text = decodeText(content, { label, code });
  if (/^\s*```/.test(text)) {
    const hint = 'Remove the lines with ``` at its start and end.';
    throw new SortieError(code, `${label}:1: The text is inside a Markdown code fence.`, { hint });
  }
  // A lone CR is a line end only in a file that has no other kind.
  const lineEnd = text.includes('\n') ? /\r+\n/g : /\r/g;
  // A tool that adds a byte order mark to a file that has one leaves a second one in the text.
  return text.replace(/^\ufeff+/, '').replace(lineEnd, '\n');
}

// Reads in pieces, because a pipe or a device does not tell its size. It stops just past the limit.
function readAtMost(path: string, label: string, code: ErrorCode, limit: number): Buffer {
  const pieces: Buffer[] = [];
  let size = 0;
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, 'r');
    while (size <= limit) {
      const piece = Buffer.allocUnsafe(65_536);
      const length = readSync(descriptor, piece);
      if (length === 0) break;
      pieces.push(piece.subarray(0, length));
      size += length;
    }
  } catch (cause) {
    const reason = (cause as NodeJS.ErrnoException).code;
    if (reason === 'ENOENT' || reason === 'ENOTDIR') {
      throw new SortieError(code, `There is no file ${label}.`, { hint: missingFileHint(path), cause });
    }
    const why = READ_ERRORS[reason ?? ''] ?? reason;
    throw new SortieError(code, `Cannot read ${label}: ${why}.`, { hint: 'Name a file that you can read.', cause });
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
  return Buffer.concat(pieces);
}

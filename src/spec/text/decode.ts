import { isUtf8 } from 'node:buffer';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import type { ErrorCode } from '../../core/errors.js';
import { SortieError } from '../../core/errors.js';

interface DecodeOptions {
  /** The file's name in messages. */
  label: string;
  code: ErrorCode;
  /** Lines that start with # are never used, so invalid bytes in them do no harm. */
  skipsComments?: boolean;
}

const REPLACEMENT_CHARACTER = '\ufffd';

/** The text of a file that a person saved: UTF-8, or what its byte order mark says. Invalid text is an error. */
export function decodeText(bytes: Uint8Array, { label, code, skipsComments }: DecodeOptions): string {
  const text = legacyHookDecode(bytes);
  if (text.includes('\0')) {
    throw new SortieError(code, `${label}: This is not text in UTF-8 or UTF-16: it holds NUL bytes.`, {
      hint: 'Save it as UTF-8 text. UTF-16 is read only if the file starts with a byte order mark.',
    });
  }
  // The decoder puts this character in place of invalid bytes. Valid UTF-8 may hold it on purpose.
  if (!text.includes(REPLACEMENT_CHARACTER) || isUtf8(bytes)) return text;

  const isInvalid = (line: string) => line.includes(REPLACEMENT_CHARACTER) && !(skipsComments && line.startsWith('#'));
  const index = text.split(/\r\n?|\n/).findIndex(isInvalid);
  if (index < 0) return text;
  throw new SortieError(code, `${label}:${index + 1}: This is not text in UTF-8 or UTF-16.`, {
    hint: 'It may be in an older encoding, such as Windows-1252. Save it as UTF-8 text (in Excel: "CSV UTF-8").',
  });
}

// Refuses a sweep that is too large to send or to start, before much memory goes into it.

import type { SweepSpec } from '../resolved.js';
import { formatBytes } from '../units.js';
import type { SourceLocation } from '../validation/source-location.js';
import { quoted } from '../validation/source-location.js';
import { checkTaskCount } from '../validation/task-count.js';
import { splitWord } from './placeholders.js';

const MAX_SWEEP_BYTES = 64 * 1024 ** 2;
/** Linux starts no program that has a longer argument or variable. */
const MAX_WORD_BYTES = 128 * 1024 - 1;
const USE_A_FILE = 'Put the text in a file of the project, and pass the name of that file.';

/** Makes the rows one by one, and stops as soon as they are too large. */
export function buildSweep(
  names: string[],
  count: number,
  rowAt: (task: number) => string[],
  where: SourceLocation,
): SweepSpec {
  checkTaskCount(count, where);
  // Each task's line holds `NAME=VALUE` and a tab for every name.
  const nameBytes = names.map((name) => Buffer.byteLength(name) + 1);
  let total = count * nameBytes.reduce((sum, bytes) => sum + bytes + 1, 0);
  const rows: string[][] = [];
  for (let task = 0; task < count; task++) {
    const row = rowAt(task);
    for (const [column, value] of row.entries()) {
      const bytes = Buffer.byteLength(value);
      total += bytes;
      if (bytes + (nameBytes[column] ?? 0) <= MAX_WORD_BYTES) continue;
      throw tooLong(`In task ${task}, ${names[column]} has ${formatBytes(bytes)}`, where);
    }
    if (total > MAX_SWEEP_BYTES) throw tooLargeInAll(names, row, count, where);
    rows.push(row);
  }
  return { names, rows };
}

/** Refuses a word of the command that some task's values would make too long. */
export function checkWordLength(word: string, { names, rows }: SweepSpec, where: SourceLocation): void {
  const uses = new Map<number, number>();
  let textBytes = 0;
  for (const piece of splitWord(word, names)) {
    if (typeof piece === 'string') textBytes += Buffer.byteLength(piece);
    else uses.set(piece, (uses.get(piece) ?? 0) + 1);
  }
  for (const [task, row] of (uses.size > 0 ? rows : rows.slice(0, 1)).entries()) {
    let bytes = textBytes;
    for (const [column, times] of uses) bytes += times * Buffer.byteLength(row[column] ?? '');
    if (bytes > MAX_WORD_BYTES)
      throw tooLong(`In task ${task}, the word ${quoted(word)} has ${formatBytes(bytes)}`, where);
  }
}

const tooLong = (what: string, where: SourceLocation) =>
  where.error(`${what}. A program can get at most 128 KB in one argument or variable.`, USE_A_FILE, 'too_large');

function tooLargeInAll(names: string[], row: string[], count: number, where: SourceLocation): Error {
  const sizes = row.map((value) => Buffer.byteLength(value));
  const largest = sizes.reduce((most, size) => Math.max(most, size));
  const tasks = `${count.toLocaleString('en-US')} tasks`;
  const message = `The names and values of these ${tasks} come to more than the limit of ${formatBytes(MAX_SWEEP_BYTES)}.`;
  const hint =
    largest > 200
      ? `${names[sizes.indexOf(largest)]} has ${formatBytes(largest)} for one task. ${USE_A_FILE}`
      : 'Leave out columns that the job does not need, or split the sweep into several runs.';
  return where.error(message, hint, 'too_large');
}

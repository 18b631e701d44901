import type { SweepSpec } from '../resolved.js';
import { variableOf } from '../sweep/names.js';
import { SourceLocation } from '../validation/source-location.js';
import type { LocateLine } from '../validation/sweep-rows.js';
import { MAX_TASKS } from '../validation/task-count.js';
import { readCsvTable } from './csv-table.js';
import { readJsonTable } from './json-table.js';
import { readTextFile } from './text-file.js';

const MAX_TABLE_BYTES = 32 * 1024 * 1024;
const MAX_LINES = 3 * MAX_TASKS;
const MOST_NAMES_SHOWN = 30;

/** A CSV, TSV or JSONL file, told apart by content. Values stay exactly as typed. */
export function readSweepTable(path: string, note: (text: string) => void): SweepSpec {
  const text = readTextFile(path, path, 'invalid_job', MAX_TABLE_BYTES);
  const at: LocateLine = (line) =>
    new SourceLocation({ code: 'invalid_job', describe: () => (line ? `${path}:${line}` : path) });
  checkLength(text, at());
  const withoutLeadingComments = text.replace(/^(\s*(#|\/\/).*\n)+/, '');
  const read = /^\s*[{[]/.test(withoutLeadingComments) ? readJsonTable : readCsvTable;
  const { names, rows, headerLine }: SweepSpec & { headerLine?: number } = read(text, at, note);
  const source = headerLine === undefined ? '' : `, named in line ${headerLine}`;
  note(
    at().describe(
      `Read ${count(rows.length, 'row')} with ${count(names.length, 'column')}${source}: ${listNames(names)}.`,
    ),
  );
  return { names, rows };
}

const count = (amount: number, noun: string) => `${amount} ${noun}${amount === 1 ? '' : 's'}`;

/** Each with its variable, where that is spelled differently. */
function listNames(names: string[]): string {
  const shown = names.slice(0, MOST_NAMES_SHOWN).map((name) => {
    const variable = variableOf(name);
    return variable === name ? name : `${name} (${variable ? `$${variable}` : 'no variable'})`;
  });
  return shown.join(', ') + (names.length > shown.length ? ` and ${names.length - shown.length} more` : '');
}

/** Refuses a huge table before its lines are split. A row can span lines, so the exact check comes later. */
function checkLength(text: string, where: SourceLocation): void {
  let lines = 0;
  for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', end + 1)) lines++;
  if (lines <= MAX_LINES) return;
  const hint = 'A sweep can have 100,000 tasks. Split it into several runs, or give each task more work.';
  throw where.error(`This table has ${lines} lines.`, hint, 'too_large');
}

// The report that ends every test command. Steps and tests append their results, one JSON object a line, to the file
// that SORTIE_TEST_REPORT names. This file imports no package, so CI can report even a failed `npm ci`.
import { spawnSync } from 'node:child_process';
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';

const MESSAGE_LINES = 40;
/** All failures share this many characters of the closing list. CI keeps the last 12,000 of its output. */
const CLOSING_CHARACTERS = 8000;
const CLOSING_LINES = 20;

/**
 * Runs `work`, prints the report, and makes the process exit 1 if anything failed.
 * Inside another command's report, as in CI, it adds to that report and prints none of its own.
 */
export async function withReport(work) {
  const folder = process.env.SORTIE_TEST_REPORT ? undefined : startReport();
  const failedBefore = failureCount();
  try {
    await work();
  } catch (error) {
    recordFailure({ name: 'The test command itself', message: error.stack });
  }
  if (failureCount() > failedBefore) process.exitCode = 1;
  if (!folder) return;
  process.stdout.write(formatReport(readResults()));
  rmSync(folder, { recursive: true });
}

function startReport() {
  const folder = mkdtempSync(join(tmpdir(), 'sortie-report-'));
  process.env.SORTIE_TEST_REPORT = join(folder, 'results.jsonl');
  writeFileSync(process.env.SORTIE_TEST_REPORT, '');
  return folder;
}

/** Runs a command and says whether it succeeded. A failure is recorded, unless the command recorded its own. */
export function runRecorded(name, [program, ...args], options = {}) {
  console.error(`\n== ${name}`);
  const failedBefore = failureCount();
  const { status, signal, error } = spawnSync(program, args, { stdio: 'inherit', ...options });
  if (status === 0) return true;
  if (failureCount() === failedBefore) {
    const ending = signal ? `was ended by ${signal}` : `exited ${status}`;
    recordFailure({
      name,
      message: error?.message ?? `${program} ${ending}. Its output is above, under "== ${name}".`,
    });
  }
  return false;
}

export function recordPass() {
  append({ passed: true });
}

/** `logs` is a list of `{name, text}`. */
export function recordFailure({ name, message, logs = [] }) {
  const suite = process.env.SORTIE_TEST_SUITE;
  append({ passed: false, name: suite ? `${suite}: ${name}` : name, message, logs });
}

function failureCount() {
  return readResults().filter((result) => !result.passed).length;
}

function append(result) {
  const file = process.env.SORTIE_TEST_REPORT;
  if (file) appendFileSync(file, `${JSON.stringify(result)}\n`);
}

function readResults() {
  const file = process.env.SORTIE_TEST_REPORT;
  if (!file) return [];
  const lines = readFileSync(file, 'utf8').split('\n').filter(Boolean);
  return lines.map((line) => JSON.parse(line));
}

/** Each name and the start of its message come again after the details, to survive in a log that keeps only its end. */
function formatReport(results) {
  const failed = results.filter((result) => !result.passed);
  const lines = failed.flatMap(formatFailure);
  if (failed.length > 0) lines.push('', '== Failed steps and tests');
  for (const failure of failed) lines.push(...formatBriefly(failure, CLOSING_CHARACTERS / failed.length));
  lines.push('', `${results.length - failed.length} passed, ${failed.length} failed`);
  return `${stripVTControlCharacters(lines.join('\n'))}\n`;
}

function formatFailure({ name, message, logs }) {
  const ends = logs.flatMap((log) => [`-- The end of ${log.name}`, log.text]);
  return ['', `== FAILED ${name}`, ...message.split('\n').slice(0, MESSAGE_LINES), ...ends];
}

function formatBriefly({ name, message }, characters) {
  const lines = stripVTControlCharacters(message).split('\n').filter(Boolean).slice(0, CLOSING_LINES);
  const indented = lines.map((line) => `    ${line}`).join('\n');
  const start = indented.slice(0, Math.max(0, characters - name.length)).trimEnd();
  return start ? [name, start] : [name];
}

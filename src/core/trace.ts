// The client's trace under SORTIE_DEBUG: one file for each process. Users attach it to bug reports, so callers pass
// only what is known to be harmless: ids, numbers, codes and sortie's own words. Never pass a message or a user's text.
import { mkdirSync, openSync, readdirSync, rmSync, writeSync } from 'node:fs';
import { release } from 'node:os';
import { join } from 'node:path';
import { isDebugging } from './debug.js';
import { SortieError } from './errors.js';
import { VERSION } from './version.js';
import { cacheFolder } from './xdg.js';

const KEPT_FILES = 50;
const FILE_NAME = /^\d{8}T\d{6}Z-\d+\.log$/;
const MAX_VALUE_LENGTH = 1000;

type Details = Record<string, string | number | boolean | undefined>;

/** `descriptor` is missing when the file cannot be written. `note` tells the user where it is, or why it is not. */
let file: { descriptor?: number; note: string } | undefined;
let isAnnounced = false;

/** Appends `TIME EVENT NAME=VALUE...`. It is written at once, so that the trace survives a crash. */
export function trace(event: string, details: Details = {}): void {
  if (!isDebugging()) return;
  file ??= createFile();
  try {
    if (file.descriptor !== undefined) writeSync(file.descriptor, formatLine(event, details));
  } catch {
    // A trace that cannot be written must not break the command.
  }
}

/** Tells the user where this process's trace is. Only the first call does anything. */
export function announceTrace(onNote: (text: string) => void): void {
  if (!isDebugging() || isAnnounced) return;
  isAnnounced = true;
  file ??= createFile();
  onNote(file.note);
}

/** Traces an error's code and where it was thrown. Its message may quote the user's text, and is left out. */
export function traceError(error: unknown): void {
  if (!isDebugging()) return;
  trace('error', { code: errorCodeOf(error) });
  if (!(error instanceof Error) || !error.stack?.includes(error.message)) return;
  const afterMessage = error.stack.slice(error.stack.indexOf(error.message) + error.message.length);
  for (const [, frame] of afterMessage.matchAll(/^ +at (.*)$/gm)) trace('stack', { at: frame });
}

/** sortie's code for the error, or the system's, such as ENOENT. */
export function errorCodeOf(error: unknown): string {
  if (error instanceof SortieError) return error.code;
  if (error instanceof Error && 'syscall' in error && 'code' in error) return String(error.code);
  return 'internal';
}

function createFile(): NonNullable<typeof file> {
  const folder = join(cacheFolder(), 'traces');
  const startedAt = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  const path = join(folder, `${startedAt}-${process.pid}.log`);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    removeOldFiles(folder);
    const descriptor = openSync(path, 'a', 0o600);
    const system = `${process.platform}-${release()}-${process.arch}`;
    writeSync(descriptor, formatLine('versions', { sortie: VERSION, node: process.versions.node, system }));
    return { descriptor, note: `Debug trace of this process: ${path}` };
  } catch (error) {
    return { note: `Cannot write a debug trace in ${folder} (${errorCodeOf(error)}). Carrying on without it.` };
  }
}

/** Leaves room for one more. The names sort by time. */
function removeOldFiles(folder: string): void {
  const names = readdirSync(folder).filter((name) => FILE_NAME.test(name));
  const old = names.sort().slice(0, -(KEPT_FILES - 1));
  for (const name of old) rmSync(join(folder, name), { force: true });
}

function formatLine(event: string, details: Details): string {
  const pairs = Object.entries(details)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${formatValue(String(value))}`);
  return `${[new Date().toISOString(), event, ...pairs].join(' ')}\n`;
}

function formatValue(text: string): string {
  const short = text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}...` : text;
  return /^[\w.,:/+-]+$/.test(short) ? short : JSON.stringify(short);
}

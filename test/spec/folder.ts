import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { resolveCluster } from '../../src/spec/config.js';
import { readJob, resolveJob } from '../../src/spec/job.js';

/** A project folder that lasts for one test. */
export function folderWith(files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'sortie-spec-')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  mkdirSync(join(root, '.git'));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return root;
}

export async function specOf(input, { cluster = {}, purpose = 'run' } = {}) {
  return resolveJob(await readJob(input), await resolveCluster('lab', cluster), purpose);
}

/** The spec of a job file with this text, and the notes on it. */
export async function specOfText(text, { file = 'job.yaml', files = {}, ...input } = {}) {
  const notes = [];
  const cwd = folderWith({ [file]: text, ...files });
  return { ...(await specOf({ file, cwd, onNote: (note) => notes.push(note), ...input })), notes, cwd };
}

/** All that a user would see of a refusal. */
export async function refusal(promise) {
  const error = await promise.then(
    () => Promise.reject(new Error('It was accepted.')),
    (reason) => reason,
  );
  return `${error.code} ${error.message} ${error.hint}`;
}

export const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');

/** The same text as editors and spreadsheets save it. */
export const savedForms = (text) => [
  `\ufeff${text}`,
  text.replaceAll('\n', '\r\n'),
  text.replaceAll('\n', '\r'),
  utf16(text.replaceAll('\n', '\r\n')),
  utf16(text).swap16(),
];

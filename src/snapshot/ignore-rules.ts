import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { decodeText } from '../spec/text/decode.js';
import { unreadable } from './read.js';

/** The ignore files of one name at every depth under a root, read as git reads `.gitignore`. */
export class IgnoreRules {
  readonly #root: string;
  readonly #fileName: string;
  readonly #byFolder = new Map<string, Ignore | null>();

  constructor(root: string, fileName: string) {
    this.#root = root;
    this.#fileName = fileName;
  }

  ignores(path: string, isFolder = false): boolean {
    return this.#rulesIn(parentOf(path))?.ignores(isFolder ? `${path}/` : path) ?? false;
  }

  #rulesIn(folder: string): Ignore | null {
    let rules = this.#byFolder.get(folder);
    if (rules !== undefined) return rules;
    rules = folder === '' ? null : this.#rulesIn(parentOf(folder));
    const lines = readLines(join(this.#root, folder, this.#fileName));
    if (lines.length > 0) {
      rules = ignore({ ignorecase: false, allowRelativePaths: true })
        .add(rules ?? [])
        .add(lines.map((line) => fromRoot(folder, line)));
    }
    this.#byFolder.set(folder, rules);
    return rules;
  }
}

function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')));
}

function readLines(file: string): string[] {
  try {
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return [];
    const text = decodeText(readFileSync(file), { label: file, code: 'invalid_job', skipsComments: true });
    // A lone CR is a line end only in a file that has no other kind. Elsewhere it is part of a file's name.
    return text
      .split(text.includes('\n') ? /\r?\n/ : '\r')
      .filter((line) => line.trim() !== '' && !line.startsWith('#'));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOTDIR') return [];
    throw unreadable(file, error);
  }
}

// Rewrites a rule to be relative to the root. With all rules in one list, a deeper file can override a higher one.
function fromRoot(folder: string, line: string): string {
  if (folder === '') return line;
  const negation = line.startsWith('!') ? '!' : '';
  const pattern = line.slice(negation.length);
  const anchored = pattern.trimEnd().slice(0, -1).includes('/');
  const prefix = folder.replace(/[\\*[]/g, '\\$&');
  return `${negation}/${prefix}/${anchored ? pattern.replace(/^\//, '') : `**/${pattern}`}`;
}

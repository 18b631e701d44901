import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { IgnoreRules } from '../../snapshot/ignore-rules.js';
import { LINK } from '../../snapshot/packed-file.js';
import { contentOf, type FileSet } from '../../snapshot/unpack.js';

const IGNORE_FILES = ['.gitignore', '.sortieignore'];

/**
 * The files that the code's own ignore files match. They were shipped because `files` named them, or git tracked them.
 * The rules are read from a copy in `scratch`.
 */
export function ignoredFilesOf(code: FileSet, scratch: string): string[] {
  const root = mkdtempSync(join(scratch, 'rules-'));
  const files = [...code.files.values()].filter(({ mode }) => mode !== LINK);
  for (const file of files.filter(({ path }) => IGNORE_FILES.includes(basename(path)))) {
    mkdirSync(dirname(join(root, file.path)), { recursive: true });
    writeFileSync(join(root, file.path), contentOf(code, file));
  }
  const rules = IGNORE_FILES.map((name) => new IgnoreRules(root, name));
  return files.map(({ path }) => path).filter((path) => rules.some((each) => each.ignores(path)));
}

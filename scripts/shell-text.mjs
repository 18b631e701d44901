import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A shell file as the text that is shipped: `source ./part.sh` lines inlined, comment lines dropped. */
export function readShell(path) {
  return readFileSync(path, 'utf8')
    .replace(/^[ \t]*#(?!!).*\n/gm, '')
    .replace(/^source (\.\.?\/\S+\.sh)$/gm, (_, part) => readShell(join(dirname(path), part)));
}

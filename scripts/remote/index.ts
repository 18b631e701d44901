// What the build needs of this folder. docs/cluster-side.md describes the checks.
import { quickHash } from '../../src/core/quick-hash.js';
import { arrange } from './arrange.js';
import { assemble, withoutComments } from './assemble.js';
import { checkProtocol } from './check-protocol.js';

/** The module that importing a shell file gives: the text that is shipped, and its hash. */
export function shellModule(path: string): string {
  const lines = withoutComments(assemble(path));
  const shipped = path.endsWith('remote/main.sh') ? arrange(lines) : lines.map(({ text }) => text);
  const text = shipped.map((line) => `${line}\n`).join('');
  return `export default ${JSON.stringify(text)}; export const hash = '${quickHash(text)}';`;
}

/** Where the program that starts at this file disagrees with src/protocol. */
export const findProtocolMismatches = (path: string): string[] => checkProtocol(assemble(path));

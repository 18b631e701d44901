// Runs the CLI's bundle with the code that V8 compiled in an earlier run, which shortens the start.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';
import { writeAtomically } from '../core/atomic-write.js';
import { cacheFolder } from '../core/xdg.js';

/** `sourceId` must change whenever the source does. */
export function compileWithCache(source: string, filename: string, sourceId: string): Script {
  const cachedData = readCompiled(sourceId);
  const script = new Script(source, { filename, cachedData });
  if (!cachedData || script.cachedDataRejected) {
    process.on('exit', (exitCode) => {
      // A command that failed early has compiled too little to be worth keeping.
      if (exitCode === 0) saveCompiled(sourceId, script);
    });
  }
  return script;
}

/** Each command has its own file, since V8 compiles only the functions that ran. */
function cacheFile(): string {
  const firstWord = process.argv[2] ?? '';
  const command = /^[a-z]+$/.test(firstWord) ? firstWord : 'other';
  return join(cacheFolder(), 'compiled', `${command}.${process.versions.node}.${process.arch}`);
}

/** V8 itself checks only the length of the source, and crashes on damaged code. */
const headerOf = (sourceId: string, code: Buffer) => `${sourceId} ${crc32(code)}\n`;

function readCompiled(sourceId: string): Buffer | undefined {
  try {
    const file = cacheFile();
    // Never run code that another user wrote.
    if (statSync(file).uid !== process.getuid?.()) return undefined;
    const stored = readFileSync(file);
    const startOfCode = stored.indexOf('\n') + 1;
    const code = stored.subarray(startOfCode);
    return stored.toString('latin1', 0, startOfCode) === headerOf(sourceId, code) ? code : undefined;
  } catch {
    return undefined;
  }
}

function saveCompiled(sourceId: string, script: Script): void {
  try {
    const code = script.createCachedData();
    writeAtomically(cacheFile(), Buffer.concat([Buffer.from(headerOf(sourceId, code)), code]), { mode: 0o600 });
  } catch {
    // Without the cache, the next start is only slower.
  }
}

// Runs the CLI's bundle with the code that V8 compiled in an earlier run, which shortens the start.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { writeAtomically } from '../core/atomic-write.js';
import { cacheFolder } from '../core/xdg.js';

/** `sourceId` is stored with the compiled code, because V8 itself checks only the length of the source. */
export function compileWithCache(source: string, filename: string, sourceId: string): Script {
  const file = cacheFile();
  const cachedData = readCompiled(file, sourceId);
  const script = new Script(source, { filename, cachedData });
  if (!cachedData || script.cachedDataRejected) {
    process.on('exit', (exitCode) => {
      // A command that failed early has compiled too little to be worth keeping.
      if (exitCode === 0) saveCompiled(file, sourceId, script);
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

function readCompiled(file: string, sourceId: string): Buffer | undefined {
  try {
    // Never run code that another user wrote.
    if (statSync(file).uid !== process.getuid?.()) return undefined;
    const stored = readFileSync(file);
    const storedId = stored.toString('latin1', 0, sourceId.length);
    return storedId === sourceId ? stored.subarray(sourceId.length) : undefined;
  } catch {
    return undefined;
  }
}

function saveCompiled(file: string, sourceId: string, script: Script): void {
  try {
    const content = Buffer.concat([Buffer.from(sourceId), script.createCachedData()]);
    // Flushed, because V8 would run a file that a power cut has damaged.
    writeAtomically(file, content, { mode: 0o600, flush: true });
  } catch {
    // Without the cache, the next start is only slower.
  }
}

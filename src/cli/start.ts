// The installed command. It starts ssh, and runs the bundled CLI with V8's compiled code from an earlier run.
import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';
import { cacheFolder } from '../xdg.js';
import { followHabit } from './habits.js';

/** The bundle's hash, filled in by the build: V8 itself checks only the length of the source. */
declare const BUNDLE_ID: string;

const headStarts = followHabit(BUNDLE_ID);
const filename = join(__dirname, 'cli-main.cjs');
const command = /^[a-z]+$/.test(process.argv[2] ?? '') ? process.argv[2] : 'other';
const cacheFile = join(cacheFolder(), 'compiled', `${command}.${process.versions.node}.${process.arch}`);

const cachedData = readCompiled();
const script = new Script(`(function (require, __filename, headStarts) {${readFileSync(filename, 'utf8')}\n})`, {
  filename,
  cachedData,
});
if (!cachedData || script.cachedDataRejected) process.on('exit', saveCompiled);
script.runInThisContext()(require, filename, headStarts);

function readCompiled(): Buffer | undefined {
  try {
    if (statSync(cacheFile).uid !== process.getuid?.()) return undefined;
    const stored = readFileSync(cacheFile);
    return stored.toString('latin1', 0, BUNDLE_ID.length) === BUNDLE_ID ? stored.subarray(BUNDLE_ID.length) : undefined;
  } catch {
    return undefined;
  }
}

function saveCompiled(code: number): void {
  // A command that failed early has compiled little.
  if (code !== 0) return;
  try {
    mkdirSync(dirname(cacheFile), { recursive: true });
    const draft = `${cacheFile}.${process.pid}`;
    writeFileSync(draft, Buffer.concat([Buffer.from(BUNDLE_ID), script.createCachedData()]), {
      mode: 0o600,
      flush: true,
    });
    renameSync(draft, cacheFile);
  } catch {
    // Without it, the next start is only slower.
  }
}

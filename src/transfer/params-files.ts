// The file in each pulled task's folder that says which values the task had.
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { onDisk } from './byte-paths.js';
import { attempt, type Failure } from './failures.js';
import { Folders } from './folders.js';
import { lstatIfAny, partialName } from './local.js';
import type { RunFile } from './run-file.js';

/** Hidden, so that a pattern such as `*.json` still finds only what the task made. */
const PARAMS_FILE = '.sortie-params.json';

/** Writes it for each task that has one of these files. Returns the failures. */
export function writeParamsFiles(root: string, files: readonly RunFile[]): Failure[] {
  const byFolder = new Map<string, Record<string, string>>();
  const taken = new Set<string>();
  for (const { path, copy } of files) {
    if (copy.params) byFolder.set(copy.path, copy.params);
    if (path.slice(copy.path.length) === PARAMS_FILE) taken.add(copy.path);
  }
  const folders = new Folders(root);
  const failures: Failure[] = [];
  for (const [folder, params] of byFolder) {
    if (taken.has(folder)) continue;
    attempt(failures, folder + PARAMS_FILE, () => {
      const name = folder.slice(0, -1);
      // The task's own files report an obstacle.
      if (!folders.obstacleTo(name)) writeIfChanged(folders.make(name), `${JSON.stringify(params, null, 2)}\n`);
    });
  }
  return failures;
}

function writeIfChanged(folder: string, text: string): void {
  const path = `${folder}/${PARAMS_FILE}`;
  if (lstatIfAny(path)?.isFile() && readFileSync(onDisk(path), 'utf8') === text) return;
  const partial = onDisk(`${folder}/${partialName(PARAMS_FILE, `${process.pid}`)}`);
  try {
    writeFileSync(partial, text, { flag: 'wx' });
    renameSync(partial, onDisk(path));
  } finally {
    rmSync(partial, { force: true });
  }
}

import { existsSync, readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { didYouMean } from './suggest.js';
import type { SourceLocation } from './validation/source-location.js';

const PROJECT_FILES = ['sortie.yaml', 'sortie.yml'];

/** An absolute path, with a leading ~ expanded. */
export function localPath(folder: string, path: string): string {
  return /^~(\/|$)/.test(path) ? join(homedir(), path.slice(1)) : resolve(folder, path);
}

/** Splits a file argument of the form CLUSTER:PATH. A local file of that very name comes first. */
export function splitClusterPath(file: string | undefined, cwd: string): { cluster: string; path: string } | undefined {
  const [whole, cluster, path] = /^([^/:]+):(.+)$/s.exec(file ?? '') ?? [];
  return whole && cluster && path && !existsSync(localPath(cwd, whole)) ? { cluster, path } : undefined;
}

/** The nearest folder with a sortie.yaml, else the git root, else `cwd`. */
export function findProject(cwd: string): { root: string; file?: string } {
  let gitRoot: string | undefined;
  for (let folder = cwd; ; folder = dirname(folder)) {
    const file = PROJECT_FILES.map((name) => join(folder, name)).find((path) => existsSync(path));
    if (file) return { root: folder, file };
    if (!gitRoot && existsSync(join(folder, '.git'))) gitRoot = folder;
    if (folder === dirname(folder)) return { root: gitRoot ?? cwd };
  }
}

export function checkExists(path: string, where: SourceLocation, kind?: 'file' | 'folder'): void {
  if (!existsSync(path)) throw where.error(`${path} does not exist.`, missingFileHint(path));
  if (kind && statSync(path).isDirectory() !== (kind === 'folder')) {
    throw where.error(`${path} is not a ${kind}.`, `Name a ${kind} here.`);
  }
}

/** Suggests a file of a similar name in the same folder. */
export function missingFileHint(path: string): string {
  try {
    const neighbours = readdirSync(dirname(path)).slice(0, 5000);
    return didYouMean(basename(path), neighbours) ?? `Looked for ${join(path)}.`;
  } catch {
    return `The folder ${dirname(path)} does not exist either.`;
  }
}

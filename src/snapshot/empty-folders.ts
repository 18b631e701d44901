// The empty folders of a git repository, which git's list of files says nothing of.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../core/batch.js';
import { ignoredByGit } from './git.js';

/**
 * The empty folders at or below `tops`, which git does not ignore. All paths are relative to `repository`.
 * `isLeftOut` saves a look into a folder that is known to be ignored.
 */
export async function findEmptyFolders(
  repository: string,
  tops: Iterable<string>,
  isLeftOut: (path: string) => boolean,
): Promise<string[]> {
  const below = (folder: string): string[] => {
    const children = attempt(() => readdirSync(join(repository, folder), { withFileTypes: true }));
    // A repository inside this one is listed by itself.
    if (children instanceof Error || children.some(({ name }) => name === '.git')) return [];
    if (children.length === 0) return [folder];
    const folders = children.filter((child) => child.isDirectory()).map(({ name }) => join(folder, name));
    return folders.filter((path) => !isLeftOut(path)).flatMap(below);
  };
  const listed = new Set(tops);
  const found = [...listed].filter((path) => path === '' || !isLeftOut(path)).flatMap(below);
  // Git has rules of its own, such as the user's global ones.
  const ignored = await ignoredByGit(
    repository,
    found.filter((path) => !listed.has(path)),
  );
  return found.filter((path) => path !== '' && !ignored.has(path));
}

// Whether a path of the project was left out of what is shipped, and by what.
import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { chooseFiles, type FileSelection } from './choose.js';
import { isUnderAny } from './folder-scanner.js';
import { IgnoreRules } from './ignore-rules.js';
import { foldersOf } from './packed-file.js';
import { TimeSlicer } from './time-slicer.js';

/** Nobody means to ship these, so they do not count as a folder's content. */
const BY_PRODUCTS = /(^|\/)(\.git|__pycache__|\.DS_Store)(\/|$)/;

export interface IgnoredPath {
  path: string;
  ignoredBy: '.sortieignore' | 'git';
}

/** The first of the paths that is a file, or a folder with files, of which nothing would be shipped now. */
export async function findIgnored(
  selection: FileSelection & { root: string },
  paths: readonly string[],
): Promise<IgnoredPath | undefined> {
  const { root, files, exclude = [] } = selection;
  const replaced = [...exclude, ...Object.keys(files)];
  let shipped: string[] | undefined;
  for (const path of paths) {
    const sample = isUnderAny(path, replaced) ? undefined : firstFileAt(root, path);
    if (!sample) continue;
    const everything = { ...selection, skipGitState: true, maxBytes: Infinity };
    shipped ??= [...(await chooseFiles(everything, new TimeSlicer(undefined))).files.keys()];
    // A shipped file above the path is a symlink, and what lies behind one was never the project's.
    const above = foldersOf(path);
    if (shipped.some((each) => isUnderAny(each, [path]) || above.includes(each))) continue;
    return { path, ignoredBy: new IgnoreRules(root, '.sortieignore').ignores(sample) ? '.sortieignore' : 'git' };
  }
  return undefined;
}

function firstFileAt(root: string, path: string): string | undefined {
  if (BY_PRODUCTS.test(path)) return undefined;
  try {
    const stats = lstatSync(join(root, path));
    if (!stats.isDirectory()) return stats.isFile() || stats.isSymbolicLink() ? path : undefined;
    for (const name of readdirSync(join(root, path))) {
      const file = firstFileAt(root, `${path}/${name}`);
      if (file) return file;
    }
  } catch {
    // The path comes from a log, so it may be no file's name at all.
  }
  return undefined;
}

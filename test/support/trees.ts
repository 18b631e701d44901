import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** Names that break quoting, options, globs and line-based lists. */
export const ODD_NAMES = [
  'a b',
  '-rf',
  'new\nline',
  'tab\t1',
  "it's",
  '"q"',
  '$(id)',
  'back\\n',
  '*',
  'é世',
  '%s',
  '=f644:1:1',
];

/** Everything under a folder by path, read as bytes: a file's hash, `-> TARGET` or `folder`. */
export function treeOf(folder: string, tree: Record<string, string> = {}, inner = '') {
  const whole = (path) => Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(path, 'latin1')]);
  for (const name of readdirSync(whole(inner), 'latin1')) {
    const path = inner + name;
    const stats = lstatSync(whole(path));
    if (stats.isDirectory()) treeOf(folder, Object.assign(tree, { [path]: 'folder' }), `${path}/`);
    else if (stats.isSymbolicLink()) tree[path] = `-> ${readlinkSync(whole(path))}`;
    else
      tree[path] = createHash('md5')
        .update(readFileSync(whole(path)))
        .digest('hex');
  }
  return tree;
}

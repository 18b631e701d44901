// node scripts/layers.mjs FILE...: checks that imports point down the layers of src/. See docs/architecture.md.
import { readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';

/** From the top. A file may import from its own layer and from those below it. */
const LAYERS = [
  ['cli', 'dashboard', 'rpc'],
  ['index', 'api'],
  ['runs', 'exec', 'transfer', 'images', 'inventory', 'sandbox'],
  ['transport'],
  ['state'],
  ['plan'],
  ['snapshot'],
  ['slurm'],
  ['spec'],
  ['protocol'],
  ['core'],
];

/** Static, type-only and dynamic imports, and re-exports. The formatter makes all quotes single. */
const RELATIVE_IMPORT = /\b(?:from |import |import\(\s*)'(\.[^']*)'/g;

const problems = process.argv.slice(2).flatMap(checkFile);
for (const problem of problems) console.log(problem);
if (problems.length > 0) process.exitCode = 1;

function checkFile(path) {
  const own = folderOf(path);
  if (depthOf(own) === -1) return [`${path} is in no layer. Move it, or add its folder to scripts/layers.mjs.`];
  const found = [];
  for (const [, specifier] of readFileSync(path, 'utf8').matchAll(RELATIVE_IMPORT)) {
    const target = folderOf(join(dirname(path), specifier));
    // What lies outside src/, such as the bash in remote/, has no layer.
    if (target !== '..' && depthOf(target) < depthOf(own)) {
      found.push(`${path} imports ${specifier}, but ${target} is a layer above ${own}.`);
    }
  }
  return found;
}

/** The name directly under src/, without an extension. */
function folderOf(path) {
  const [name] = relative('src', path).split('/');
  return name.replace(/\.[jt]s$/, '');
}

function depthOf(folder) {
  return LAYERS.findIndex((layer) => layer.includes(folder));
}

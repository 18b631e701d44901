// `npm run wheel`: builds the Python distribution, and prints its path as the last line. See docs/python.md.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { createWriteStream, mkdirSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { parse } from 'smol-toml';
import { ZipFile } from 'yazl';
import { archivedNode, requireMatchingTag, runningNode, WheelError } from './node-runtime.mjs';

const OPTIONS = {
  'node-archive': { type: 'string' },
  platform: { type: 'string' },
  out: { type: 'string' },
  // For pip's own build: if Node cannot be copied, the wheel may use it where it is.
  'for-this-machine': { type: 'boolean' },
  // For tests: takes dist/ as it is, and compresses nothing.
  quick: { type: 'boolean' },
};
const RUNTIME = 'sortie/_runtime';
/** TypeScript's declarations and the library for Node, with its chunks. */
const NOT_SHIPPED = /^(types\/|(?!rpc)[^/]+\.js$)/;

// npm runs scripts in the checkout, and paths are meant from where the user typed them.
const typedIn = process.env.INIT_CWD ?? process.cwd();
process.chdir(fileURLToPath(new URL('../..', import.meta.url)));

try {
  console.log(await buildWheel(parseArgs({ options: OPTIONS }).values));
} catch (error) {
  if (!(error instanceof WheelError) && !error.code?.startsWith('ERR_PARSE_ARGS')) throw error;
  console.error(error.message);
  process.exitCode = 1;
}

async function buildWheel(options) {
  const node = options['node-archive']
    ? archivedNode(resolve(typedIn, options['node-archive']))
    : runningNode({ forThisMachine: options['for-this-machine'] });
  if (options.platform) requireMatchingTag(options.platform, node.platform);
  if (!options.quick) execFileSync(process.execPath, ['scripts/build.mjs', '--no-types'], { stdio: ['ignore', 2, 2] });

  const { version, description, license } = JSON.parse(readFileSync('package.json', 'utf8'));
  const project = { ...parse(readFileSync('pyproject.toml', 'utf8')).project, version, description, license };
  const stem = `${project.name.replaceAll('-', '_')}-${version}`;
  const tag = `py3-none-${options.platform ?? node.platform}`;
  const files = new Map([
    ...filesIn('python').filter(([name]) => !/^tests\/|(^|\/)(__pycache__\/|\.)/.test(name)),
    ...filesIn('dist').flatMap(([name, data]) => (NOT_SHIPPED.test(name) ? [] : [[`${RUNTIME}/${name}`, data]])),
    [`${RUNTIME}/package.json`, '{"type": "module"}\n'],
    [`${RUNTIME}/node`, node.program],
    ...distInfo(project, tag, node).map(([name, data]) => [`${stem}.dist-info/${name}`, data]),
  ]);
  files.set(`${stem}.dist-info/RECORD`, recordOf(files, `${stem}.dist-info/RECORD`));

  // Not in dist/, which every build empties and `npm pack` ships.
  const folder = options.out ? resolve(typedIn, options.out) : resolve('wheels');
  mkdirSync(folder, { recursive: true });
  const path = join(folder, `${stem}-${tag}.whl`);
  await writeZip(`${path}.partial`, files, { compress: !options.quick });
  renameSync(`${path}.partial`, path);
  return path;
}

function filesIn(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name)).sort();
  return paths.map((path) => [relative(folder, path), readFileSync(path)]);
}

function distInfo(project, tag, node) {
  const licenses = [
    ['LICENSE', readFileSync('LICENSE')],
    ['THIRD-PARTY-NOTICES.txt', readFileSync('dist/THIRD-PARTY-NOTICES.txt')],
    ...(node.license ? [['NODE-LICENSE', node.license]] : []),
  ];
  const metadata = [
    'Metadata-Version: 2.4',
    `Name: ${project.name}`,
    `Version: ${project.version}`,
    `Summary: ${project.description}`,
    `License: ${project.license}`,
    ...licenses.map(([name]) => `License-File: ${name}`),
    ...project.classifiers.map((classifier) => `Classifier: ${classifier}`),
    `Requires-Python: ${project['requires-python']}`,
    ...project.dependencies.map((requirement) => `Requires-Dist: ${requirement}`),
    'Description-Content-Type: text/markdown',
    '',
    readFileSync('README.md', 'utf8'),
  ];
  const groups = Object.entries({ console_scripts: project.scripts, ...project['entry-points'] });
  const entryPoints = groups.flatMap(([group, entries]) => [
    `[${group}]`,
    ...Object.entries(entries).map(([name, target]) => `${name} = ${target}`),
    '',
  ]);
  return [
    ...licenses.map(([name, text]) => [`licenses/${name}`, text]),
    ['METADATA', metadata.join('\n')],
    ['WHEEL', `Wheel-Version: 1.0\nGenerator: sortie\nRoot-Is-Purelib: false\nTag: ${tag}\n`],
    ['entry_points.txt', entryPoints.join('\n')],
  ];
}

function recordOf(files, ownName) {
  const rows = [...files].map(([name, data]) => {
    return `${name},sha256=${createHash('sha256').update(data).digest('base64url')},${Buffer.byteLength(data)}\n`;
  });
  return `${rows.join('')}${ownName},,\n`;
}

async function writeZip(path, files, { compress }) {
  const zip = new ZipFile();
  for (const [name, data] of files) {
    zip.addBuffer(Buffer.from(data), name, { compress, mode: name === `${RUNTIME}/node` ? 0o100755 : 0o100644 });
  }
  zip.end();
  await pipeline(zip.outputStream, createWriteStream(path));
}

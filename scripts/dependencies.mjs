// Installs the npm dependencies unless they are there. It imports none itself, so it works in a fresh clone.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const read = (path) => (existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : {});
const { dependencies, devDependencies } = read('package.json');
const locked = read('package-lock.json').packages;
const current = (name) => {
  const { version } = read(`node_modules/${name}/package.json`);
  return version && version === locked[`node_modules/${name}`]?.version;
};

if (!Object.keys({ ...dependencies, ...devDependencies }).every(current)) {
  console.error('Installing the npm dependencies into node_modules');
  // Under `npm install -g` or `npm pack --dry-run`, npm hands those settings down to this call.
  const here = ['--global=false', '--location=project', '--prefix=.', '--dry-run=false', '--include=dev'];
  const { status } = spawnSync('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund', ...here], {
    stdio: ['ignore', 2, 2],
  });
  if (status !== 0) process.exit(status ?? 1);
}

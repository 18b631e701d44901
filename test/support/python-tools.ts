// The Python programs that the linters and the Python suite use. They run on the oldest Python that sortie supports.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { condaEnvironment } from './programs.js';
import { repository } from './repository.js';

/** What the package itself imports, in any of its modules. */
const IMPORTED = ['python=3.10', 'cloudpickle', 'hydra-core', 'submitit'];
const TEST_TOOLS = ['pytest', 'pytest-xdist', 'pytest-timeout', 'pip', 'uv'];
const USED_BY_TESTS = ['ipykernel', 'optuna', 'distributed', 'numpy'];

export const mypyEnvironment = () => condaEnvironment('mypy', [...IMPORTED, 'mypy']);

export const pytestEnvironment = () => condaEnvironment('pytest', [...IMPORTED, ...TEST_TOOLS, ...USED_BY_TESTS]);

/** Makes a wheel of dist/ as it is, and installs it in a virtual environment that also sees the packages of `tools`. */
export function installWheel(tools: string, folder: string) {
  const run = (program: string, ...args: string[]) => execFileSync(program, args, { encoding: 'utf8' }).trim();
  const wheel = run(process.execPath, join(repository, 'scripts/python/wheel.mjs'), '--quick', '--out', folder);
  const environment = join(folder, 'venv');
  run(join(tools, 'bin', 'python'), '-m', 'venv', '--system-site-packages', '--without-pip', environment);
  const bin = join(environment, 'bin');
  run(join(bin, 'python'), '-m', 'pip', 'install', '--quiet', '--no-index', '--disable-pip-version-check', wheel);
  return { wheel, bin };
}

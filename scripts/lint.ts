import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { mypyEnvironment } from '../test/support/python-tools.js';
import { repository } from '../test/support/repository.js';
import { recordFailure } from './report.mjs';
import { provide, step } from './steps.js';

/** Runs every linter, whether or not an earlier one fails. */
export async function lint() {
  await provide({ git: 'git', shellcheck: 'shellcheck', shfmt: 'shfmt' });
  step('biome', ['biome', 'check', '--error-on-warnings']);
  step('layers', ['node', 'scripts/layers.mjs', ...listed('src/*.ts', 'src/*.tsx')]);
  // The parts of remote/main.sh are checked together, in the next step.
  const scripts = [...listed('*.sh', '.ci/run', ':!remote'), 'remote/loader.sh'];
  step('shellcheck', ['shellcheck', '-x', '--source-path=SCRIPTDIR', ...scripts]);
  step('remote', ['node', 'scripts/run-typescript.mjs', 'scripts/remote/lint.ts']);
  step('shfmt', ['shfmt', '-d', '-i', '2', '-ci', 'remote']);
  step('ruff', ['node', 'scripts/ruff.mjs', ...listed('*.py')]);
  await mypy();
  step('knip', ['knip', '--no-progress']);
  step('publint', ['publint', '--strict']);
  for (const project of listed('tsconfig.json', 'src/**/tsconfig.json')) {
    step(`tsc ${project}`, ['tsc', '--noEmit', '-p', project]);
  }
}

/** Its settings are in pyproject.toml. */
async function mypy() {
  try {
    step('mypy', [join(await mypyEnvironment(), 'bin', 'mypy')]);
  } catch (error) {
    recordFailure({ name: 'Fetching mypy', message: error.message });
  }
}

/** The files that match git's patterns, tracked or not, less those that git ignores. */
function listed(...patterns: string[]) {
  const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', ...patterns];
  const paths = execFileSync('git', args, { cwd: repository, encoding: 'utf8' }).split('\0');
  return paths.filter((path) => path && existsSync(join(repository, path)));
}

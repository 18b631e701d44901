// The steps that the lint, test and demo commands are made of. A step that fails is recorded, and stops nothing.
import { dirname } from 'node:path';
import { debianProgram } from '../test/support/programs.js';
import { repository } from '../test/support/repository.js';
import { clusterSoftware } from '../test/support/software.js';
import { recordFailure, runRecorded } from './report.mjs';

/** Runs a command in the checkout, and says whether it succeeded. */
export function step(title: string, command: string[], env: Record<string, string> = {}): boolean {
  const PATH = `${repository}/node_modules/.bin:${process.env.PATH}`;
  return runRecorded(title, command, { cwd: repository, env: { ...process.env, PATH, ...env } });
}

/** Unpacks programs that this machine lacks into the cache, and adds them to the PATH. Takes `{program: package}`. */
export async function provide(programs: Record<string, string>) {
  for (const [program, debianPackage] of Object.entries(programs)) {
    await download(debianPackage, async () => {
      const folder = dirname(await debianProgram(debianPackage, program));
      if (!process.env.PATH.split(':').includes(folder)) process.env.PATH += `:${folder}`;
    });
  }
}

/** Fetches what tests on a cluster need, so that downloading does not count against their time limits. */
export async function provideCluster() {
  await provide({
    ssh: 'openssh-client',
    'ssh-keygen': 'openssh-client',
    git: 'git',
    rsync: 'rsync',
    python3: 'python3',
  });
  await download("the test cluster's packages", () => clusterSoftware({ accounting: true }));
}

export const build = () => step('build', ['node', 'scripts/build.mjs']);

/** Runs vitest on dist/ as it is. */
export function vitest(args: string[], env: Record<string, string> = {}) {
  return step('vitest', ['vitest', 'run', ...args], { SORTIE_TEST_BUILT: '1', ...env });
}

async function download(what: string, fetch: () => Promise<unknown>) {
  try {
    await fetch();
  } catch (error) {
    console.error(error.message);
    recordFailure({ name: `Fetching ${what}`, message: error.message });
  }
}

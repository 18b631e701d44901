// What `npm run lint`, `npm test` and the other test commands do. Further arguments go to vitest.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { repository } from '../test/support/repository.js';
import { clusterSoftware } from '../test/support/software.js';
import { provide, step } from './steps.js';

const slurm24Files = [
  'test/sandbox/cluster.test.ts',
  'test/faults/cancelling.test.ts',
  ...[
    'run',
    'groups',
    'pipeline',
    'sweep',
    'endings',
    'signals',
    'allocation',
    'idle',
    'exec',
    'inside',
    'foreign',
    'inventory',
  ].map((name) => `test/e2e/${name}.test.ts`),
  'test/faults/submission.test.ts',
];

const [task, ...words] = process.argv.slice(2);
const tasks = {
  lint,
  vitest: () => vitest(words),
  async test() {
    await lint();
    await vitest(words);
  },
  slurm24() {
    process.env.SORTIE_TEST_SLURM = '24';
    return vitest(words.length > 0 ? words : slurm24Files);
  },
};
await tasks[task]();

async function lint() {
  await provide({ git: 'git', shellcheck: 'shellcheck' });
  step('biome', ['biome', 'check', '--error-on-warnings']);
  step('shellcheck', ['shellcheck', '-x', '--source-path=SCRIPTDIR', ...listed('*.sh', '.ci/run')]);
  for (const project of listed('tsconfig.json', 'src/**/tsconfig.json')) {
    step(`tsc ${project}`, ['tsc', '--noEmit', '-p', project]);
  }
}

async function vitest(args: string[]) {
  await provide({
    ssh: 'openssh-client',
    'ssh-keygen': 'openssh-client',
    git: 'git',
    rsync: 'rsync',
    python3: 'python3',
  });
  // Downloading is kept out of the tests' time limits.
  await clusterSoftware({ accounting: true });
  step('build', ['node', 'scripts/build.mjs']);
  step('vitest', ['vitest', 'run', ...args], { SORTIE_TEST_BUILT: '1' });
}

function listed(...patterns: string[]) {
  const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', ...patterns];
  const paths = execFileSync('git', args, { cwd: repository, encoding: 'utf8' }).split('\0');
  return paths.filter((path) => path && existsSync(join(repository, path)));
}

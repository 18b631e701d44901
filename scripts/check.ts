// What `npm run lint`, `npm test` and the other test commands do. Further arguments go to vitest.
import { lint } from './lint.js';
import { withReport } from './report.mjs';
import { build, provideCluster, vitest } from './steps.js';

const slurm24Files = [
  'test/sandbox/cluster.test.ts',
  'test/faults/cancelling.test.ts',
  'test/faults/preemption.test.ts',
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
  async lint() {
    // publint reads dist/.
    build();
    await lint();
  },
  async test() {
    await tasks.lint();
    await provideCluster();
    vitest(words);
  },
  vitest: () => buildAndTest(words),
  bash: () => vitest(words, { SORTIE_TEST_FOLDER: 'test/remote' }),
  slurm24() {
    process.env.SORTIE_TEST_SLURM = '24';
    return buildAndTest(words.length > 0 ? words : slurm24Files);
  },
};
await withReport(tasks[task]);

async function buildAndTest(args: string[]) {
  await provideCluster();
  build();
  vitest(args);
}

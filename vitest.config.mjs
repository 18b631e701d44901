import { defineConfig } from 'vitest/config';
import { shellModule } from './scripts/shell-text.mjs';

const shellAsText = {
  name: 'shell-as-text',
  load: (path) => (path.endsWith('.sh') ? shellModule(path) : null),
};

// These install a lot or take long, so they run only when the command line names them.
const separate = [
  'test/faults',
  'test/sweeps',
  'test/results',
  'test/in-place',
  'test/engines',
  'test/containers',
  'test/chaos',
  'test/sites',
  'test/sites/by-hand',
];
const unnamed = separate.filter((folder) => !process.argv.some((word) => word.includes(folder)));

export default defineConfig({
  plugins: [shellAsText],
  test: {
    include: [`${process.env.SORTIE_TEST_FOLDER ?? 'test'}/**/*.test.ts`],
    exclude: unnamed.map((folder) => `${folder}/**`),
    globalSetup: 'test/support/global-setup.ts',
    setupFiles: 'test/support/file-setup.ts',
    reporters: ['default', './test/support/reporter.ts'],
    testTimeout: 120_000,
    // The first hook to start a cluster may download its packages.
    hookTimeout: 300_000,
    // Tests mostly wait for Slurm, so there can be more workers than cores.
    maxWorkers: 3,
  },
});

// npm run test:repeat -- [--count N] [--load N] FILE... [VITEST OPTION...]
// Repeats test files while other threads keep the cores busy, which brings out races.
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { Command, InvalidArgumentError } from 'commander';
import { withReport } from './report.mjs';
import { build, provideCluster, vitest } from './steps.js';

const command = new Command('npm run test:repeat --')
  .argument('<files...>', "test files, and vitest's options such as -t NAME")
  .option('--count <runs>', 'how often to run the files', wholeNumberFrom(1), 10)
  .option('--load <threads>', 'how many threads keep the cores busy', wholeNumberFrom(0), 2 * availableParallelism())
  .allowUnknownOption()
  .parse();
const { count, load } = command.opts();

let summary = 'No run was made.';
await withReport(async () => {
  await provideCluster();
  if (!build()) return;
  await startLoad();
  let failedRuns = 0;
  for (let run = 1; run <= count; run++) {
    const name = `run ${run} of ${count}`;
    console.error(`\n== ${name}`);
    if (!vitest(command.args, { SORTIE_TEST_SUITE: name })) failedRuns++;
  }
  summary = `${failedRuns} of ${count} runs failed, with ${load} busy threads.`;
});
console.log(summary);

/** The load is threads of this process, so it cannot outlive it, not even after SIGKILL. */
async function startLoad() {
  for (let started = 0; started < load; started++) {
    const thread = new Worker('for (;;);', { eval: true });
    await once(thread, 'online');
    thread.unref();
  }
}

function wholeNumberFrom(least: number) {
  return (text: string) => {
    if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`);
  };
}

// node scripts/run-suites.mjs COMMAND...: runs every shell command, and ends with one report for all of them.
import { runRecorded, withReport } from './report.mjs';

await withReport(() => {
  for (const command of process.argv.slice(2)) {
    runRecorded(command, ['sh', '-c', command], { env: { ...process.env, SORTIE_TEST_SUITE: command } });
  }
});

import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { keepClusterLogs } from '../../support/cluster-logs.js';

/** A folder laid out as a test cluster's, in which the test writes the logs. */
export function logFolder() {
  const directory = mkdtempSync('/var/tmp/sortie-sample-');
  mkdirSync(join(directory, 'log'));
  for (const name of ['slurmctld.log', 'slurmd-cpu01.log', 'sshd.log']) writeFileSync(join(directory, 'log', name), '');
  keepClusterLogs(directory);
  return {
    log: (name: string, line: string) => appendFileSync(join(directory, 'log', name), `${line}\n`),
    remove: () => rmSync(directory, { recursive: true }),
  };
}

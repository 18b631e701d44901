// Fails on purpose while it loads, for report.test.ts.
import { logFolder } from './log-folder.js';

const cluster = logFolder();
cluster.log('slurmctld.log', 'logged while loading');
cluster.remove();
throw new Error('the file broke');

// Starts a test cluster from a plain script, says where it is, and waits to be killed.
import { hostPid } from '../../src/sandbox/instance.js';
import { startCluster } from '../support/cluster.js';

const { directory } = await startCluster();
console.log(JSON.stringify({ directory, node: hostPid(directory, 'gpu02') }));
process.stdin.resume();

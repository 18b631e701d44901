import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { cleanUpLater } from './cleanup.js';

/** Returns the path of a socket that hands its connections to a cluster's two login nodes in turn. */
export async function startLoadBalancer(directory: string) {
  const loginNodes = ['ssh.sock', 'ssh2.sock'].map((name) => join(directory, name));
  let connections = 0;
  const server = createServer({ allowHalfOpen: true }, (laptop) => {
    const login = connect({ path: loginNodes[connections++ % loginNodes.length], allowHalfOpen: true });
    // An error closes both sockets, which is all that ssh and sshd would see of it on a network.
    pipeline(laptop, login, laptop, () => {});
  });
  const path = join(directory, 'balancer.sock');
  await once(server.listen(path).unref(), 'listening');
  cleanUpLater('file', async () => void server.close());
  return path;
}

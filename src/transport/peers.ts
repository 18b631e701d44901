// sshd allows ten sessions on a connection by default, and one more login may need a password. A process that gets no
// session therefore runs its own inside that of a peer: another sortie process of this user on this machine.
import { randomBytes } from 'node:crypto';
import { readdirSync, rmSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { operations } from '../protocol/operations.js';
import type { Channel } from './channel.js';
import { startCommand } from './command.js';
import { BOOT_SCRIPT } from './program.js';
import type { Session } from './session.js';

/** Offers the session on a Unix socket for as long as it lasts. Peers never keep this process alive. */
export function shareWithPeers(session: Session, socketPrefix: string): void {
  const path = socketPrefix + randomBytes(4).toString('hex');
  const server = createServer({ allowHalfOpen: true }, (socket) => servePeer(session, socket));
  // Sharing only helps other processes, so a failure must not disturb this one.
  server.on('error', () => {});
  server.listen(path).unref();
  const removeSocket = () => rmSync(path, { force: true });
  process.on('exit', removeSocket);
  session.ended.then(() => {
    process.off('exit', removeSocket);
    server.close();
  });
}

/** Starts another agent on the login node, and connects the peer to it. */
function servePeer(session: Session, socket: Socket): void {
  const agent = startCommand(session, operations.session, { bootScript: BOOT_SCRIPT }, { background: true });
  socket.unref();
  socket.on('error', agent.stop);
  socket.pipe(agent.stdin);
  agent.stdin.on('error', () => {});
  agent.stdout.pipe(socket);
  agent.stderr.resume();
  agent.exitCode.catch(() => socket.destroy());
}

/** Picks a peer at random. That spreads the load, and a peer that is suspended is not asked every time. */
export async function connectToPeer(socketPrefix: string): Promise<Channel | undefined> {
  const folder = dirname(socketPrefix);
  const names = readdirSync(folder).filter((name) => name.startsWith(basename(socketPrefix)));
  while (names.length > 0) {
    const [name = ''] = names.splice(Math.floor(Math.random() * names.length), 1);
    const socket = await tryConnecting(join(folder, name));
    if (socket) return socketChannel(socket);
  }
  return undefined;
}

function tryConnecting(path: string): Promise<Socket | undefined> {
  return new Promise((resolve) => {
    const socket: Socket = connect(path, () => resolve(socket));
    socket.on('error', (error: NodeJS.ErrnoException) => {
      // A process that was killed has left its socket behind.
      if (error.code === 'ECONNREFUSED') rmSync(path, { force: true });
      resolve(undefined);
    });
  });
}

function socketChannel(socket: Socket): Channel {
  return {
    input: socket,
    output: socket,
    ended: new Promise((resolve) => socket.on('close', () => resolve(''))),
    keepProcessAlive: (keep) => void socket[keep ? 'ref' : 'unref'](),
    kill: () => void socket.destroy(),
  };
}

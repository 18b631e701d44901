// sshd allows ten sessions on a connection. Where one more login would need a password, a process that gets no
// session runs its own inside that of a neighbour: another sortie process of this user on this machine.
import { randomBytes } from 'node:crypto';
import { readdirSync, rmSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { basename, dirname, join } from 'node:path';
import type { Carrier } from './carrier.js';
import { startCommand } from './command.js';
import { BOOT_SCRIPT } from './program.js';
import type { Session } from './session.js';

/** Lets neighbours in for as long as the session lasts. They never keep this process alive. */
export function welcomeNeighbours(session: Session, prefix: string): void {
  const path = prefix + randomBytes(4).toString('hex');
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    const inner = startCommand(session, 'stream_session', [BOOT_SCRIPT], { background: true });
    socket.unref().on('error', inner.stop).pipe(inner.stdin);
    inner.stdin.on('error', () => {});
    inner.stdout.pipe(socket);
    inner.stderr.resume();
    inner.exitCode.catch(() => socket.destroy());
  });
  server.on('error', () => {});
  server.listen(path).unref();
  const leave = () => rmSync(path, { force: true });
  process.on('exit', leave);
  session.ended.then(() => {
    process.off('exit', leave);
    server.close();
  });
}

/** Picks at random, so that guests spread, and a neighbour that is suspended is not asked for ever. */
export async function reachNeighbour(prefix: string): Promise<Carrier | undefined> {
  const names = readdirSync(dirname(prefix)).filter((name) => name.startsWith(basename(prefix)));
  while (names.length > 0) {
    const [name = ''] = names.splice(Math.floor(Math.random() * names.length), 1);
    const socket = await dial(join(dirname(prefix), name));
    if (!socket) continue;
    return {
      input: socket,
      output: socket,
      ended: new Promise((resolve) => socket.on('close', () => resolve(''))),
      hold: (hold) => void socket[hold ? 'ref' : 'unref'](),
      kill: () => void socket.destroy(),
    };
  }
  return undefined;
}

function dial(path: string): Promise<Socket | undefined> {
  return new Promise((resolve) => {
    const socket: Socket = connect(path, () => resolve(socket));
    socket.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code === 'ECONNREFUSED') rmSync(path, { force: true });
      resolve(undefined);
    });
  });
}

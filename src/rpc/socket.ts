// A connection from `dial` reaches the parent as a real socket, which any library can use.
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { type Duplex, pipeline } from 'node:stream';

/** Resolves to the path of a Unix socket that accepts one connection, and joins it to the stream. */
export async function offerAsSocket(stream: Duplex): Promise<string> {
  // Only this user may enter the folder. $TMPDIR can be too long for a socket's path.
  const folder = mkdtempSync('/tmp/sortie-');
  const remove = () => rmSync(folder, { recursive: true, force: true });
  process.on('exit', remove);
  // If it fails before the parent has connected, `pipeline` still finds that out.
  stream.on('error', () => {});
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    server.close();
    remove();
    process.off('exit', remove);
    pipeline(socket, stream, () => {});
    pipeline(stream, socket, () => {});
  });
  const path = join(folder, 'socket');
  await once(server.listen(path), 'listening');
  return path;
}

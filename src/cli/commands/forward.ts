import { once } from 'node:events';
import { createServer } from 'node:net';
import { unlessAborted } from '../../core/abort.js';
import { type Command, flag } from '../command.js';
import { usageError } from '../errors.js';
import { find } from '../find-runs.js';
import { HIGHEST_PORT, wholeNumber } from '../flag-values.js';
import { note, print, printJson } from '../terminal.js';

export default {
  arguments: ['<ref>', '<[local:]port>'],
  details:
    'sortie waits for a queued run to start. It then prints the local address, and forwards until Ctrl-C or the end ' +
    'of the run. It listens only on the loopback address. Without a local port, it takes the same number as the ' +
    'remote port if that is free.',
  flags: [flag('--node <index>', 'the port is on this node, counted from 0')],
  async action(context) {
    const { args, flags, signal } = context;
    const { local, port } = parsePorts(args[1] ?? '');
    const node = wholeNumber('--node', flags.node);
    const { run } = await find(context, args[0]);
    const localPort = local ?? ((await isFree(port)) ? port : 0);
    const tunnel = await run.forward(port, { localPort, node, signal });
    try {
      const address = `${tunnel.host}:${tunnel.port}`;
      await (flags.json ? printJson({ host: tunnel.host, port: tunnel.port }) : print(address));
      note(`Forwarding ${address} to port ${port} of ${run.id}. Ctrl-C stops that, and leaves the run alone.`);
      await unlessAborted(tunnel.closed, signal);
    } finally {
      await tunnel.close();
    }
  },
} satisfies Command<{ node?: string }>;

function parsePorts(text: string): { local: number | undefined; port: number } {
  const [, localText, portText] = /^(?:(\d+):)?(\d+)$/.exec(text) ?? [];
  const local = localText === undefined ? undefined : Number(localText);
  const port = Number(portText);
  if (port > 0 && port <= HIGHEST_PORT && (local ?? 0) <= HIGHEST_PORT) return { local, port };
  throw usageError(
    `${JSON.stringify(text)} is not a port.`,
    'Write 8888, or 9000:8888 to reach port 8888 as port 9000 of this machine.',
  );
}

async function isFree(port: number): Promise<boolean> {
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
    await once(server.close(), 'close');
    return true;
  } catch {
    return false;
  }
}

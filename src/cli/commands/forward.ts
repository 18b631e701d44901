import { once } from 'node:events';
import { createServer } from 'node:net';
import { unlessAborted } from '../../abort.js';
import { type Command, flag } from '../command.js';
import { find } from '../refs.js';
import { count } from '../show/words.js';
import { note, print, printJson } from '../terminal.js';
import { usage, wholeNumber } from '../values.js';

export default {
  arguments: ['<ref>', '<[local:]port>'],
  details:
    'It prints the local address, which is on the loopback only, and stays until Ctrl-C or the end of the run. ' +
    'Without LOCAL it takes the same number if that is free.',
  flags: [flag('--node <index>', 'the port is on this node, counted from 0')],
  async action(context) {
    const { args, flags, signal } = context;
    const { local, port } = portsIn(args[1] ?? '');
    const node = wholeNumber('--node', flags.node);
    const { run } = await find(context, args[0]);
    const { nodes } = run.snapshot;
    const host = node === undefined ? undefined : nodes[node];
    if (node && !host) throw usage(`${run.id} has ${count(nodes.length, 'node')}.`, '--node counts from 0.');
    const localPort = local ?? ((await isFree(port)) ? port : 0);
    const tunnel = await run.forward(host ? { host, port } : port, { localPort, signal });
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

function portsIn(text: string): { local: number | undefined; port: number } {
  const [, local, port = '0'] = /^(?:(\d+):)?(\d+)$/.exec(text) ?? [];
  if (Number(port) > 0 && Math.max(Number(local ?? 0), Number(port)) <= 65_535) {
    return { local: local === undefined ? undefined : Number(local), port: Number(port) };
  }
  throw usage(`${JSON.stringify(text)} is not a port.`, 'Write 8888, or 9000:8888 to reach it here as 9000.');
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

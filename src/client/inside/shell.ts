import { spawn } from 'node:child_process';
import { SortieError } from '../../errors.js';
import { loginEnvironment } from '../../transport/local.js';
import { text } from '../../transport/session.js';
import { exitCode } from '../../transport/ssh.js';
import type { Run } from '../api.js';
import type { Site } from '../site.js';
import { execInside } from './exec.js';
import { placeOrder, stepArguments } from './order.js';
import { chooseNodes, type Entry, findVenue, justEnded } from './venue.js';

type ShellOptions = NonNullable<Parameters<Run['shell']>[0]> & Entry;

/** The terminal gets an ssh of its own on the shared connection, which passes on keys and changes of size. */
export async function openShell(site: Site, id: string, options: ShellOptions): Promise<number> {
  const { words = [], sync = words.length > 0 } = options;
  if (!process.stdin.isTTY) {
    const streams = { stdin: process.stdin, stdout: process.stdout, stderr: process.stderr };
    const [result] = await execInside(site, id, words.length ? words : ['bash'], { ...options, sync, ...streams });
    return result?.exitCode ?? 0;
  }
  const venue = await findVenue(site, id, options);
  const [node] = chooseNodes(venue, options) as [ReturnType<typeof chooseNodes>[number]];
  const placed = await placeOrder(site, venue, { words }, { ...options, sync }, (session, ticket) => {
    const call = session.call('op_terminal', stepArguments(venue, node, ticket, { words }));
    call.result.catch(() => {});
    return call;
  });
  if (!placed) throw await justEnded(site, id);
  try {
    const script = text(await placed.started.result);
    if (/['!\\\n]/.test(script))
      throw new SortieError('cluster_error', `No login shell can be given the path ${script}.`);
    const { ssh } = site.link;
    const env = { ...loginEnvironment(), TERM: process.env.TERM };
    const child = ssh
      ? ssh.spawn(['-tt', '-e', 'none', '-o', 'LogLevel=QUIET'], [`exec bash --norc '${script}'`], { stdio: 'inherit' })
      : spawn('bash', ['--norc', script], { stdio: 'inherit', env });
    const code = await exitCode(child);
    if (code > 128) {
      const why = await justEnded(site, id, '', 0);
      if (why.code === 'ended') site.note(why.message);
    }
    return code;
  } finally {
    placed.drop();
  }
}

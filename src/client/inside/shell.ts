import { type ChildProcess, spawn } from 'node:child_process';
import { throwIfAborted, unlessAborted } from '../../abort.js';
import { loginEnvironment } from '../../transport/local.js';
import { JOIN_SCRIPT } from '../../transport/program.js';
import type { Session } from '../../transport/session.js';
import { exitCode } from '../../transport/ssh.js';
import type { ExecOptions, Run } from '../api.js';
import type { Site } from '../site.js';
import { execInside, noteEnd } from './exec.js';
import { mayHaveRun, placeOrder, stepArguments } from './order.js';
import { atRemembered } from './remembered.js';
import { chooseNodes, type Entry, findVenue, justEnded, type Venue } from './venue.js';

type ShellOptions = NonNullable<Parameters<Run['shell']>[0]> & Entry & Pick<ExecOptions, 'onProgress'>;

export async function openShell(site: Site, id: string, options: ShellOptions): Promise<number> {
  const { words = [], sync = words.length > 0 } = options;
  if (!process.stdin.isTTY) {
    const streams = { stdin: process.stdin, stdout: process.stdout, stderr: process.stderr };
    const [result] = await execInside(site, id, words.length ? words : ['bash'], { ...options, sync, ...streams });
    return result?.exitCode ?? 0;
  }
  const code = await shellAt(site, await findVenue(site, id, options), options);
  if (code === undefined) throw await justEnded(site, id);
  return code;
}

export const shellRemembered = (site: Site, ref: string, options: ShellOptions): Promise<number | undefined> =>
  atRemembered(site, ref, (venue) => shellAt(site, venue, options));

/** Resolves to nothing if the run turns out to be over. */
async function shellAt(site: Site, venue: Venue, options: ShellOptions): Promise<number | undefined> {
  const { words = [], sync = words.length > 0 } = options;
  const [node] = chooseNodes(venue, options) as [ReturnType<typeof chooseNodes>[number]];
  let ended: Promise<number> | undefined;
  const start = (session: Session) => {
    const call = session.call('stream_terminal', stepArguments(venue, node, { words }));
    let terminal: ChildProcess | undefined;
    let failure: unknown;
    const open = () => {
      if (terminal) return;
      terminal = startTerminal(site, session, call.id);
      ended = exitCode(terminal);
    };
    call.result.catch((error) => {
      failure = error;
      terminal?.kill();
    });
    return {
      ids: [call.id],
      // Before the session has opened, a second ssh might log in a second time.
      onSent: () => (session.greeting || site.link.ssh?.isShared) && open(),
      async finish() {
        if (!failure) open();
        // Until ssh has taken the terminal, Ctrl-C comes here.
        const code = await unlessAborted(ended ?? Promise.resolve(0), options.signal);
        throwIfAborted(options.signal);
        if (failure) throw mayHaveRun(site, failure);
        return code;
      },
      stop() {
        call.stop();
        terminal?.kill();
      },
    };
  };
  let placed: ReturnType<typeof start> | undefined;
  try {
    placed = await placeOrder(site, venue, { words }, { ...options, sync }, start);
    const code = await placed?.finish();
    if (code !== undefined && code > 128) await noteEnd(site, venue.id);
    return code;
  } finally {
    placed?.stop();
    // ssh puts the terminal back as it ends.
    await ended;
  }
}

/** The terminal gets an ssh of its own on the shared connection, which passes on keys and changes of size. */
function startTerminal({ link: { ssh } }: Site, session: Session, call: number): ChildProcess {
  const words = ['sortie', session.name, `${call}.terminal`];
  if (!ssh) {
    const env = { ...loginEnvironment(), TERM: process.env.TERM };
    return spawn('bash', ['--norc', '-c', JOIN_SCRIPT, ...words], { stdio: 'inherit', env });
  }
  const command = [`exec bash --norc -c '${JOIN_SCRIPT}'`, ...words];
  return ssh.spawn(['-tt', '-e', 'none', '-o', 'LogLevel=QUIET'], command, { stdio: 'inherit' });
}

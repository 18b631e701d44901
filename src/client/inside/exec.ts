import { throwIfAborted, unlessAborted } from '../../abort.js';
import { SortieError } from '../../errors.js';
import { type RemoteCommand, startCommand } from '../../transport/command.js';
import type { Session } from '../../transport/session.js';
import type { ExecOptions, ExecResult } from '../api.js';
import type { Site } from '../site.js';
import { collect, feed } from './attach.js';
import { mayHaveRun, placeOrder, probe, stepArguments } from './order.js';
import { atRemembered } from './remembered.js';
import { chooseNodes, type Entry, findVenue, justEnded, type Venue } from './venue.js';

const INTERRUPTED = 130;
/** The exit codes of a command that got TERM or KILL, as at the end of its job. */
const STOPPED = [143, 137];

export async function execInside(
  site: Site,
  id: string,
  words: readonly string[],
  options: ExecOptions & Entry,
): Promise<ExecResult[]> {
  const results =
    (await execRemembered(site, id, words, options)) ??
    (await execAt(site, await findVenue(site, id, beforeStart(options)), words, options));
  if (results) return results;
  throw await justEnded(site, id);
}

/** In one round trip. Resolves to nothing, having run nothing, unless this machine knows the live allocation. */
export async function execRemembered(
  site: Site,
  ref: string,
  words: readonly string[],
  options: ExecOptions,
): Promise<ExecResult[] | undefined> {
  checkWords(words);
  return atRemembered(site, ref, (venue) => execAt(site, venue, words, options));
}

async function execAt(site: Site, venue: Venue, words: readonly string[], options: ExecOptions) {
  const nodes = chooseNodes(venue, options);
  const placed = await placeOrder(site, venue, { words }, beforeStart(options), (session) => {
    const early = venue.unit !== undefined;
    const commands = nodes.map((node) =>
      startCommand(session, 'stream_exec', stepArguments(venue, node, { words }), { early }),
    );
    for (const { exitCode } of commands) exitCode.catch(() => {});
    return { session, commands, ids: commands.map(({ id }) => id), stop: () => stopAll(commands) };
  });
  if (!placed) return undefined;
  const hosts = nodes.map(({ host }) => host);
  try {
    const results = await see(site, placed.session, placed.commands, hosts, options);
    if (results.some(({ exitCode }) => STOPPED.includes(exitCode))) await noteEnd(site, venue.id);
    return results;
  } catch (error) {
    if (!(error instanceof SortieError) || error.code !== 'ended') throw error;
    if (!options.interrupt?.aborted) throw await justEnded(site, venue.id, error.message);
    return hosts.map((host) => ({ host, exitCode: INTERRUPTED, stdout: '', stderr: '' }));
  }
}

export async function execOnLogin(site: Site, words: readonly string[], options: ExecOptions): Promise<ExecResult> {
  checkWords(words);
  const { session, command } = await site.link.persist(async (session) => {
    const opened = probe(session).result;
    const command = startCommand(session, 'stream_login', words);
    command.exitCode.catch(() => {});
    await opened.catch((error) => Promise.reject(mayHaveRun(site, error)));
    return { session, command };
  }, beforeStart(options));
  const [result] = (await see(site, session, [command], ['login'], options)) as [ExecResult];
  return { ...result, host: session.greeting?.host ?? result.host };
}

/** Sees commands through to their end. */
async function see(
  site: Site,
  session: Session,
  commands: RemoteCommand[],
  hosts: string[],
  options: ExecOptions,
): Promise<ExecResult[]> {
  const { signal, interrupt } = options;
  const passOn = () => {
    for (const [at, { id }] of commands.entries()) session.post('op_interrupt', [`${id}`, hosts[at] as string]);
  };
  if (interrupt?.aborted) passOn();
  interrupt?.addEventListener('abort', passOn);
  const letGo = feed(commands, options.stdin);
  const results = commands.map((command, at) =>
    collect(command, hosts[at] as string, options, commands.length > 1 ? `[${hosts[at]}] ` : ''),
  );
  try {
    return await unlessAborted(Promise.all(results), signal);
  } catch (error) {
    throwIfAborted(signal);
    throw mayHaveRun(site, error);
  } finally {
    interrupt?.removeEventListener('abort', passOn);
    letGo();
    stopAll(commands);
  }
}

function stopAll(commands: readonly RemoteCommand[]): void {
  for (const command of commands) command.stop();
}

export async function noteEnd(site: Site, id: string): Promise<void> {
  const error = await justEnded(site, id, '', 0);
  if (error.code === 'ended') site.note(error.message);
}

/** Until there is a command to interrupt, Ctrl-C ends the call. */
function beforeStart<T extends ExecOptions>(options: T): T {
  return { ...options, signal: AbortSignal.any([options.signal ?? [], options.interrupt ?? []].flat()) };
}

function checkWords(words: readonly string[]): void {
  if (
    Array.isArray(words) &&
    words.length > 0 &&
    words.every((word) => typeof word === 'string' && !word.includes('\0'))
  )
    return;
  throw new SortieError('usage', 'A command is a list of one or more words, with no NUL character.', {
    hint: "For shell text, write ['bash', '-c', TEXT].",
  });
}

// Running a command in a job or on the login node, with its streams attached.
import { throwIfAborted, unlessAborted } from '../core/abort.js';
import { hasCode, SortieError } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import type { Agent } from '../transport/agent.js';
import { type RemoteCommand, startCommand } from '../transport/command.js';
import type { Session } from '../transport/session.js';
import { collectOutput, pipeInput } from './attach.js';
import { errorIfEnded, explainFailedStep, findTarget, type TargetOptions, type TargetServices } from './find-target.js';
import { type RequestServices, sendExecRequest, stepArguments, withoutResending } from './request.js';
import { chooseNodes, type ExecTarget } from './target.js';
import type { ExecOptions, ExecResult } from './types.js';

const INTERRUPTED = 130;
/** The exit codes of a command that got TERM or KILL, as at the end of its job. */
const STOPPED = [143, 137];
/** A job that Slurm is ending gets this long to stop its other commands and record its end. */
const CLEAN_UP_MS = 10_000;

export type ExecServices = TargetServices & RequestServices;

interface StartedCommands {
  session: Session;
  commands: { command: RemoteCommand; host: string }[];
}

export async function execInJob(
  services: ExecServices,
  id: string,
  words: readonly string[],
  options: ExecOptions & TargetOptions,
): Promise<ExecResult[]> {
  const atCached = await execAtCachedTarget(services, id, words, options);
  if (atCached) return atCached;
  const target = await findTarget(services, id, abortOnInterrupt(options));
  const results = await execAt(services, target, words, options);
  if (results) return results;
  throw await explainFailedStep(services, id);
}

/** Takes one round trip. Resolves to nothing, having run nothing, unless this machine knows the live allocation. */
export async function execAtCachedTarget(
  services: ExecServices,
  ref: string,
  words: readonly string[],
  options: ExecOptions,
): Promise<ExecResult[] | undefined> {
  checkWords(words);
  return services.targetCache.use(ref, (target) => execAt(services, target, words, options));
}

/** Resolves to nothing if the run turns out to be over. */
async function execAt(services: ExecServices, target: ExecTarget, words: readonly string[], options: ExecOptions) {
  const nodes = chooseNodes(target, options);
  const started = await sendExecRequest(services, target, { words }, abortOnInterrupt(options), (session) => {
    // In one of sortie's runs, a step does nothing until its request comes.
    const early = target.unit !== undefined;
    const commands = nodes.map((node) => {
      const command = startCommand(session, operations.exec, stepArguments(target, node, { words }), { early });
      command.exitCode.catch(() => {});
      return { command, host: node.host };
    });
    return { session, commands, callIds: commands.map(({ command }) => command.id), stop: () => stopAll(commands) };
  });
  if (!started) return undefined;
  try {
    const results = await waitForResults(services.agent, started, options);
    if (results.some(({ exitCode }) => STOPPED.includes(exitCode))) await noteIfEnded(services, target);
    return results;
  } catch (error) {
    if (!hasCode(error, 'ended')) throw error;
    if (!options.interrupt?.aborted) throw await explainFailedStep(services, target.id, { otherwise: error.message });
    return nodes.map(({ host }) => ({ host, exitCode: INTERRUPTED, stdout: '', stderr: '' }));
  }
}

export async function execOnLogin(agent: Agent, words: readonly string[], options: ExecOptions): Promise<ExecResult> {
  checkWords(words);
  const started = await agent.withReconnect(async (session) => {
    // Until this is answered, a lost connection means that the session never opened, and the command may be sent again.
    const opened = session.call(operations.hello, {}).result;
    const command = startCommand(session, operations.login, { command: words });
    command.exitCode.catch(() => {});
    await opened.catch((error) => Promise.reject(withoutResending(agent, error)));
    return { session, commands: [{ command, host: 'login' }] };
  }, abortOnInterrupt(options));
  const [result] = (await waitForResults(agent, started, options)) as [ExecResult];
  return { ...result, host: started.session.greeting?.host ?? result.host };
}

async function waitForResults(
  agent: Agent,
  { session, commands }: StartedCommands,
  options: ExecOptions,
): Promise<ExecResult[]> {
  const { signal, interrupt } = options;
  const interruptAll = () => {
    for (const { command, host } of commands) session.post(operations.interrupt, { call: command.id, host });
  };
  if (interrupt?.aborted) interruptAll();
  interrupt?.addEventListener('abort', interruptAll);
  const inputs = commands.map(({ command }) => command.stdin);
  const unpipe = pipeInput(options.stdin, inputs);
  const results = commands.map(({ command, host }) =>
    collectOutput(command, host, options, commands.length > 1 ? `[${host}] ` : ''),
  );
  try {
    return await unlessAborted(Promise.all(results), signal);
  } catch (error) {
    throwIfAborted(signal);
    throw withoutResending(agent, error);
  } finally {
    interrupt?.removeEventListener('abort', interruptAll);
    unpipe();
    stopAll(commands);
  }
}

function stopAll(commands: StartedCommands['commands']): void {
  for (const { command } of commands) command.stop();
}

/** Tells the user when it was the end of the job that stopped their command. */
export async function noteIfEnded(services: TargetServices, { id, slurmId, unit }: ExecTarget): Promise<void> {
  const { reader, note } = services;
  const error = await errorIfEnded(reader, id);
  if (error) return note(error.message);
  // A sweep does not end with one of its tasks.
  if (unit?.task !== undefined) return;
  // A job records its end only after its commands have ended. Until then, only the controller knows of a cancel.
  await reader.lookUp([slurmId]);
  const { rows } = reader.knowledge.externalJobRows(slurmId);
  if (rows.length === 0 || rows.some(({ state }) => state === 'RUNNING')) return;
  note((await explainFailedStep(services, id, { waitMs: CLEAN_UP_MS })).message);
}

/** Until there is a command to interrupt, Ctrl-C ends the call. */
function abortOnInterrupt<T extends ExecOptions>(options: T): T {
  const signals = [options.signal, options.interrupt].filter((each) => each !== undefined);
  return { ...options, signal: AbortSignal.any(signals) };
}

function checkWords(words: readonly string[]): void {
  const isWord = (word: unknown) => typeof word === 'string' && !word.includes('\0');
  if (Array.isArray(words) && words.length > 0 && words.every(isWord)) return;
  throw new SortieError('usage', 'A command is a list of one or more words, with no NUL character.', {
    hint: "For shell text, write ['bash', '-c', TEXT].",
  });
}

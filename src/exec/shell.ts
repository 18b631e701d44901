// Giving this process's terminal to a shell or a command on a node.
import { type ChildProcess, spawn } from 'node:child_process';
import { throwIfAborted, unlessAborted } from '../core/abort.js';
import { SortieError } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import type { Agent } from '../transport/agent.js';
import { loginEnvironment } from '../transport/local.js';
import { JOIN_SCRIPT } from '../transport/program.js';
import type { Session } from '../transport/session.js';
import { exitCode } from '../transport/ssh.js';
import { NEVER_LOG_IN } from '../transport/ssh-command.js';
import { type ExecServices, execInJob, noteIfEnded } from './exec.js';
import { explainFailedStep, findTarget, type TargetOptions } from './find-target.js';
import { sendExecRequest, stepArguments, withoutResending } from './request.js';
import { chooseNodes, type ExecTarget } from './target.js';
import type { ExecOptions } from './types.js';

/** Those of ssh and of JOIN_SCRIPT. The user's command may exit with them too. */
const NOT_JOINED_CODES = [255, 125];

export interface ShellOptions extends TargetOptions, Pick<ExecOptions, 'node' | 'sync' | 'cwd' | 'onProgress'> {
  words?: readonly string[];
}

export async function openShell(services: ExecServices, id: string, options: ShellOptions): Promise<number> {
  const { words = [], sync = words.length > 0 } = options;
  if (!process.stdin.isTTY) {
    const streams = { stdin: process.stdin, stdout: process.stdout, stderr: process.stderr };
    const [result] = await execInJob(services, id, words.length ? words : ['bash'], { ...options, sync, ...streams });
    return result?.exitCode ?? 0;
  }
  const code = await shellAt(services, await findTarget(services, id, options), options);
  if (code === undefined) throw await explainFailedStep(services, id);
  return code;
}

/** Resolves to nothing, having run nothing, unless this machine knows the live allocation. */
export function shellAtCachedTarget(
  services: ExecServices,
  ref: string,
  options: ShellOptions,
): Promise<number | undefined> {
  return services.targetCache.use(ref, (target) => shellAt(services, target, options));
}

/** The terminal's ssh did not reach the login node that has the session. */
class NotJoined extends SortieError {
  constructor() {
    super('connection_failed', 'The terminal needs a second SSH session on the same login node, and got none.', {
      hint: 'The login node may allow only one session for each connection. `sortie exec` needs no terminal.',
    });
  }
}

/** Resolves to nothing if the run turns out to be over. */
async function shellAt(services: ExecServices, target: ExecTarget, options: ShellOptions): Promise<number | undefined> {
  try {
    return await shellThrough(services, target, options);
  } catch (error) {
    if (!(error instanceof NotJoined)) throw error;
  }
  // sshd's sessions on the shared connection are used up, and a second login may land on another login node.
  const agent = services.agent.separate();
  try {
    await agent.call(operations.hello, {}, { signal: options.signal });
    return await shellThrough({ ...services, agent }, target, options);
  } finally {
    await agent.close();
  }
}

async function shellThrough(
  services: ExecServices,
  target: ExecTarget,
  options: ShellOptions,
): Promise<number | undefined> {
  const { agent } = services;
  const { words = [], sync = words.length > 0 } = options;
  const [node] = chooseNodes(target, options);
  let terminalExit: Promise<number> | undefined;

  const startStep = (session: Session) => {
    const call = session.call(operations.terminal, stepArguments(target, node, { words }));
    let terminal: ChildProcess | undefined;
    let failure: unknown;
    const openTerminal = () => {
      if (terminal) return;
      terminal = startTerminal(agent, session, call.id);
      terminalExit = exitCode(terminal);
    };
    call.result.catch((error) => {
      failure = error;
      terminal?.kill();
    });
    return {
      callIds: [call.id],
      onSent() {
        // Before the session has opened, a second ssh might log in a second time.
        if (session.greeting || agent.ssh?.isShared) openTerminal();
      },
      async finish() {
        if (!failure) openTerminal();
        // Until ssh has taken the terminal, Ctrl-C comes here.
        const code = await unlessAborted(terminalExit ?? Promise.resolve(0), options.signal);
        throwIfAborted(options.signal);
        if (failure) throw withoutResending(agent, failure);
        if (agent.ssh && NOT_JOINED_CODES.includes(code) && !(await hasJoined(session, call.id))) throw new NotJoined();
        return code;
      },
      stop() {
        call.stop();
        terminal?.kill();
      },
    };
  };

  let step: ReturnType<typeof startStep> | undefined;
  try {
    step = await sendExecRequest(services, target, { words }, { ...options, sync }, startStep);
    const code = await step?.finish();
    const wasKilled = code !== undefined && code > 128;
    if (wasKilled) await noteIfEnded(services, target);
    return code;
  } finally {
    step?.stop();
    // ssh restores the terminal's settings as it ends.
    await terminalExit;
  }
}

/** After a lost connection, the command may have run, and must not run again. */
const hasJoined = (session: Session, call: number): Promise<boolean> =>
  session.call(operations.terminalJoined, { call }).result.then(Boolean, () => true);

/** The terminal gets an ssh of its own on the shared connection, which passes on keys and changes of size. */
function startTerminal({ ssh }: Agent, session: Session, callId: number): ChildProcess {
  const words = ['sortie', session.name, `${callId}.terminal`];
  if (!ssh) {
    const env = { ...loginEnvironment(), TERM: process.env.TERM };
    return spawn('bash', ['--norc', '-p', '-c', JOIN_SCRIPT, ...words], { stdio: 'inherit', env });
  }
  const command = [`exec /bin/bash --norc -p -c '${JOIN_SCRIPT}'`, ...words];
  return ssh.spawn(['-tt', '-e', 'none', '-o', 'LogLevel=QUIET', ...NEVER_LOG_IN], command, { stdio: 'inherit' });
}

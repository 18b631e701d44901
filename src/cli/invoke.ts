import { ClusterSet } from '../api/cluster-set.js';
import { isDebugging } from '../core/debug.js';
import { SortieError } from '../core/errors.js';
import { announceTrace, trace } from '../core/trace.js';
import { configPath } from '../core/xdg.js';
import { loadConfig } from '../spec/config.js';
import type { Preconnector } from '../transport/preconnect/index.js';
import type { CommandEntry } from './command.js';
import { usageError } from './errors.js';
import { INTERRUPTED, KILLED_BY_SIGPIPE } from './exit-codes.js';
import type { Invocation } from './parse.js';
import { canPrompt, note, setBrokenPipeExitCode, setStatusLine } from './terminal.js';

/** Gives the command its context, runs it, and resolves to its exit code. */
export async function invoke(
  invocation: Invocation,
  commandTable: CommandEntry,
  preconnector: Preconnector | undefined,
): Promise<number> {
  const { command, args, words, flags } = invocation;
  startTrace(invocation);
  for (const text of invocation.notes) note(text);
  const signal = abortOnCtrlC();
  if (command.exitsWithJobCode) setBrokenPipeExitCode(KILLED_BY_SIGPIPE);
  const config = command.needsNoCluster ? { path: configPath(), clusters: {} } : await loadConfig();
  const clusters = new ClusterSet(config, {
    on: command.needsNoCluster ? undefined : clusterNames(flags.on),
    makeSandbox: command.makesSandbox,
    interactive: canPrompt(),
    onNote: note,
    preconnector,
    signal,
  });
  try {
    const code = await command.action({ args, words, flags, clusters, signal, commandTable });
    return typeof code === 'number' ? code : 0;
  } finally {
    setStatusLine(undefined);
    await clusters.close();
  }
}

/** Only the names of the command and its flags are traced, since their values are the user's text. */
function startTrace({ name, command, flags }: Invocation): void {
  if (!isDebugging() || command.isUntraced) return;
  announceTrace(note);
  trace('command', { name, flags: Object.keys(flags).join(',') || undefined });
  process.on('exit', (code) => trace('exit', { code }));
}

/** The first Ctrl-C lets the command say what it leaves behind; the second ends it at once. */
function abortOnCtrlC(): AbortSignal {
  const controller = new AbortController();
  process.on('SIGINT', () => {
    setStatusLine(undefined);
    if (controller.signal.aborted) process.exit(INTERRUPTED);
    if (process.stderr.isTTY) process.stderr.write('\n');
    controller.abort(new SortieError('aborted', 'Interrupted.'));
  });
  return controller.signal;
}

function clusterNames(on: unknown): string[] | undefined {
  if (on === undefined) return undefined;
  const names = [on]
    .flat()
    .join(',')
    .split(',')
    .map((name) => name.trim());
  if (names.includes('')) throw usageError('--on has an empty name.', 'Write --on NAME, or --on NAME,OTHER.');
  return [...new Set(names)];
}

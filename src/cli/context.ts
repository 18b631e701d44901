import { ClusterSet } from '../cluster-set.js';
import { SortieError } from '../errors.js';
import { loadConfig } from '../spec/config.js';
import type { HeadStarts } from '../transport/head-start.js';
import { configPath } from '../xdg.js';
import { INTERRUPTED } from './exit.js';
import type { Invocation } from './parse.js';
import { canAsk, exitWhenCutOff, note, showLive } from './terminal.js';

const KILLED_BY_SIGPIPE = 141;

/** Runs the command and gives its exit code. */
export async function invoke({ command, args, words, flags }: Invocation, headStarts: HeadStarts): Promise<number> {
  const signal = interruption();
  if (command.givesJobCode) exitWhenCutOff(KILLED_BY_SIGPIPE);
  const config = command.needsNoCluster ? { path: configPath(), clusters: {} } : await loadConfig();
  const clusters = new ClusterSet(config, {
    on: command.needsNoCluster ? undefined : clusterNames(flags.on),
    makeSandbox: command.makesSandbox,
    interactive: canAsk(),
    onNote: note,
    headStarts,
    signal,
  });
  try {
    const code = await command.action({ args, words, flags, clusters, signal });
    return typeof code === 'number' ? code : 0;
  } finally {
    showLive(undefined);
    await clusters.close();
  }
}

/** The first Ctrl-C lets the command say what it leaves behind; the second ends it at once. */
function interruption(): AbortSignal {
  const controller = new AbortController();
  process.on('SIGINT', () => {
    showLive(undefined);
    if (controller.signal.aborted) process.exit(INTERRUPTED);
    if (process.stderr.isTTY) process.stderr.write('\n');
    controller.abort(new SortieError('aborted', 'Interrupted.'));
  });
  return controller.signal;
}

function clusterNames(on: unknown): string[] | undefined {
  if (typeof on !== 'string') return undefined;
  const names = on.split(',').map((name) => name.trim());
  if (!names.includes('')) return [...new Set(names)];
  throw new SortieError('usage', '--on has an empty name.', { hint: 'Write --on NAME, or --on NAME,OTHER.' });
}

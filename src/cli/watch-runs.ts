import { sleep } from '../abort.js';
import type { RunStatus } from '../client/types.js';
import type { ClusterSet } from '../cluster-set.js';
import { SortieError } from '../errors.js';
import { rememberRuns } from './recent-runs.js';
import { runTable } from './show/run-table.js';
import { colors, note, oneLine, print, write } from './terminal.js';

const REFRESH_MS = 2000;

interface Watch {
  list(): Promise<RunStatus[]>;
  clusters: ClusterSet;
  withCluster: boolean;
  json: boolean | undefined;
  signal: AbortSignal;
}

/** `ls --watch`. A terminal gets a redrawn screen; anything else, the list again at each change. */
export async function watchRuns({ list, clusters, withCluster, json, signal }: Watch): Promise<void> {
  // The first answer may need a password, so the screen is taken only after it.
  let runs = await list();
  const onScreen = !json && process.stdout.isTTY && process.env.TERM !== 'dumb';
  const notes = new Set<string>();
  clusters.onNote = (text) => {
    if (!onScreen && !notes.has(text)) note(text);
    notes.add(text);
  };
  const keepLast = (error: unknown) => {
    if (!(error instanceof SortieError && /^(connection_failed|slurm_unavailable)$/.test(error.code))) throw error;
    clusters.onNote?.(`This is the last known list. ${error.message}`);
    return runs;
  };
  const leaveScreen = () => process.stdout.write('\x1b[?7h\x1b[?25h\x1b[?1049l');
  if (onScreen) {
    process.once('exit', leaveScreen).once('SIGTERM', () => process.exit(143));
    await write('\x1b[?1049h\x1b[?25l\x1b[?7l');
  }
  try {
    for (let earlier = ''; ; runs = await list().catch(keepLast)) {
      rememberRuns(runs);
      const now = JSON.stringify(runs);
      if (onScreen) {
        await draw(runs.length ? await runTable(runs, { withCluster }) : ['No runs.'], [...notes]);
        notes.clear();
      } else if (now !== earlier) {
        await print(json ? now : [...(runs.length ? await runTable(runs, { withCluster }) : ['No runs.']), '']);
      }
      earlier = now;
      await sleep(REFRESH_MS, signal);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    process.off('exit', leaveScreen);
    if (onScreen) leaveScreen();
  }
}

function draw(lines: string[], notes: string[]): Promise<void> {
  const shown = lines.slice(0, Math.max(2, (process.stdout.rows || 24) - notes.length - 2));
  const more = lines.length > shown.length ? `${lines.length - shown.length} more. ` : '';
  const footer = [...notes.map(oneLine), `${more}Ctrl-C quits.`].map(colors.dim);
  return write(`\x1b[H${[...shown, '', ...footer].map((line) => `\x1b[2K${line}`).join('\n')}\x1b[J`);
}

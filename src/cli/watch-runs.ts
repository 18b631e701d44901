import type { ClusterSet } from '../api/cluster-set.js';
import { sleep } from '../core/abort.js';
import { hasCode } from '../core/errors.js';
import type { RunStatus } from '../state/types.js';
import { colors, understandsEscapes } from './colors.js';
import { oneLine } from './escapes.js';
import { KILLED_BY_SIGTERM } from './exit-codes.js';
import { rememberRuns } from './recent-runs.js';
import { runTable } from './show/run-table.js';
import { note, print, WRAPPING_OFF, WRAPPING_ON, write } from './terminal.js';

const REFRESH_MS = 2000;
const ENTER_FULL_SCREEN = '\x1b[?1049h';
const LEAVE_FULL_SCREEN = '\x1b[?1049l';
const HIDE_CURSOR = '\x1b[?25l';
const SHOW_CURSOR = '\x1b[?25h';
const CURSOR_TO_TOP = '\x1b[H';
const ERASE_LINE = '\x1b[2K';
const ERASE_BELOW = '\x1b[J';

interface WatchOptions {
  list(): Promise<RunStatus[]>;
  clusters: ClusterSet;
  withCluster: boolean;
  json: boolean | undefined;
  signal: AbortSignal;
}

/** `ls --watch`. On a terminal it redraws the screen. Elsewhere it prints the list again at each change. */
export async function watchRuns({ list, clusters, withCluster, json, signal }: WatchOptions): Promise<void> {
  // The first answer may need a password, so the screen is taken over only after it.
  let runs = await list();
  const isFullScreen = !json && understandsEscapes(process.stdout);
  const notes = new Set<string>();
  clusters.onNote = (text) => {
    if (!isFullScreen && !notes.has(text)) note(text);
    notes.add(text);
  };
  const keepLastList = (error: unknown) => {
    if (!hasCode(error, 'connection_failed', 'slurm_unavailable')) throw error;
    clusters.onNote?.(`This is the last known list. ${error.message}`);
    return runs;
  };
  const tableLines = async () => (runs.length > 0 ? runTable(runs, { withCluster }) : ['No runs.']);

  if (isFullScreen) await enterFullScreen();
  try {
    let printed = '';
    for (;;) {
      rememberRuns(runs);
      const asJson = JSON.stringify(runs);
      if (isFullScreen) {
        await drawScreen(await tableLines(), [...notes]);
        notes.clear();
      } else if (asJson !== printed) {
        await print(json ? asJson : [...(await tableLines()), '']);
        printed = asJson;
      }
      await sleep(REFRESH_MS, signal);
      runs = await list().catch(keepLastList);
    }
  } catch (error) {
    // Ctrl-C is the normal way to stop watching.
    if (!signal.aborted) throw error;
  } finally {
    if (isFullScreen) leaveFullScreen();
  }
}

function enterFullScreen(): Promise<void> {
  process.once('exit', leaveFullScreen);
  // Without a handler, SIGTERM would skip the 'exit' event.
  process.once('SIGTERM', () => process.exit(KILLED_BY_SIGTERM));
  return write(ENTER_FULL_SCREEN + HIDE_CURSOR + WRAPPING_OFF);
}

function leaveFullScreen(): void {
  process.off('exit', leaveFullScreen);
  process.stdout.write(WRAPPING_ON + SHOW_CURSOR + LEAVE_FULL_SCREEN);
}

function drawScreen(lines: string[], notes: string[]): Promise<void> {
  const freeRows = (process.stdout.rows || 24) - notes.length - 2;
  const shown = lines.slice(0, Math.max(2, freeRows));
  const more = lines.length > shown.length ? `${lines.length - shown.length} more. ` : '';
  const footer = [...notes.map(oneLine), `${more}Ctrl-C quits.`].map(colors.dim);
  const screen = [...shown, '', ...footer].map((line) => ERASE_LINE + line).join('\n');
  return write(CURSOR_TO_TOP + screen + ERASE_BELOW);
}

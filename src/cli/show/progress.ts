import { formatBytes } from '../../spec/units.js';
import type { Progress } from '../../state/types.js';
import { setStatusLine } from '../terminal.js';
import { type TaskCounts, tally } from './states.js';

const BAR_WIDTH = 20;

export function progressBar(done: number, total: number): string {
  const filled = Math.min(BAR_WIDTH, Math.floor((BAR_WIDTH * done) / (total || 1)));
  return '█'.repeat(filled) + '░'.repeat(BAR_WIDTH - filled);
}

/** The total is unknown for a stream. */
export function showTransfer({ action, bytes, totalBytes }: Progress): void {
  const verb = action === 'upload' ? 'Uploading' : 'Downloading';
  if (!totalBytes) setStatusLine(bytes ? `${verb} ${formatBytes(bytes)}` : undefined);
  else if (bytes >= totalBytes) setStatusLine(undefined);
  else setStatusLine(`${verb} ${progressBar(bytes, totalBytes)} ${formatBytes(bytes)} of ${formatBytes(totalBytes)}`);
}

export function taskProgress(counts: TaskCounts): string {
  const { done, total, text } = tally(counts);
  return `${progressBar(done, total)} ${done}/${total}  ${text}`;
}

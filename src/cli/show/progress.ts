import type { Progress, RunStatus } from '../../client/types.js';
import { formatBytes } from '../../spec/units.js';
import { showLive } from '../terminal.js';
import { tally } from './words.js';

const BAR_WIDTH = 20;

export function bar(done: number, total: number): string {
  const filled = Math.min(BAR_WIDTH, Math.floor((BAR_WIDTH * done) / (total || 1)));
  return '█'.repeat(filled) + '░'.repeat(BAR_WIDTH - filled);
}

export function showTransfer({ action, bytes, totalBytes }: Progress): void {
  const verb = action === 'upload' ? 'Uploading' : 'Downloading';
  if (!totalBytes) showLive(bytes ? `${verb} ${formatBytes(bytes)}` : undefined);
  else if (bytes >= totalBytes) showLive(undefined);
  else showLive(`${verb} ${bar(bytes, totalBytes)} ${formatBytes(bytes)} of ${formatBytes(totalBytes)}`);
}

export function taskProgress(counts: NonNullable<RunStatus['counts']>): string {
  const { done, total, text } = tally(counts);
  return `${bar(done, total)} ${done}/${total}  ${text}`;
}

import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const KEEP_FILE_MS = 60_000;

/** The URL holds the token, and other users can read argument lists. So the browser gets a file that redirects to it. */
export function openBrowser(url: string): void {
  const { DISPLAY, WAYLAND_DISPLAY } = process.env;
  const isMac = process.platform === 'darwin';
  if (!isMac && !DISPLAY && !WAYLAND_DISPLAY) return;
  try {
    openThroughFile(isMac ? 'open' : 'xdg-open', url);
  } catch {
    // The temporary folder may be full. The user has been shown the URL.
  }
}

function openThroughFile(opener: string, url: string): void {
  const folder = mkdtempSync(join(tmpdir(), 'sortie-dashboard-'));
  const remove = () => rmSync(folder, { recursive: true, force: true });
  process.once('exit', remove);
  setTimeout(remove, KEEP_FILE_MS).unref();
  const file = join(folder, 'open.html');
  writeFileSync(file, `<!doctype html><meta http-equiv="refresh" content="0;url=${url}"><title>sortie</title>\n`, {
    mode: 0o600,
  });
  spawn(opener, [file], { stdio: 'ignore', detached: true }).on('error', remove).unref();
}

import { writeFileSync } from 'node:fs';
import { machine } from 'node:os';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { unpackPackages } from '../../src/sandbox/packages.js';
import { cleanUpLater } from '../support/cleanup.js';
import { sharedPackages } from '../support/repository.js';

/** Debian's Chromium, unpacked into the cache with its data, a font, and the libraries that this machine lacks. */
export async function startBrowser() {
  const tree = await unpackPackages(['chromium', 'chromium-common', 'fonts-dejavu-core'], {
    onNote: console.error,
    cache: sharedPackages,
  });
  const libraries = `${tree}/usr/lib/${machine()}-linux-gnu`;
  const fonts = join(tree, 'fonts.conf');
  const folders = `<dir>${tree}/usr/share/fonts</dir><dir>/usr/share/fonts</dir><cachedir>${tree}/font-cache</cachedir>`;
  writeFileSync(fonts, `<fontconfig>${folders}</fontconfig>\n`);
  const browser = await chromium.launch({
    executablePath: `${tree}/usr/lib/chromium/chromium`,
    args: ['--disable-gpu', '--disable-quic'],
    env: { ...process.env, LD_LIBRARY_PATH: `${libraries}:${libraries}/pulseaudio`, FONTCONFIG_FILE: fonts },
  });
  cleanUpLater('file', () => browser.close());
  return browser;
}

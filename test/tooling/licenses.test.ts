import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { licenseNotices } from '../../scripts/licenses.mjs';
import { temporaryFolder } from '../support/folder.js';

/** Makes a package inside another's node_modules, and returns the metafile of a bundle that holds it. */
function bundleWith(files: Record<string, string>) {
  const folder = join(temporaryFolder(), 'node_modules/outer/node_modules/@scope/inner');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), '{"name": "@scope/inner", "version": "1.2.3"}');
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return { inputs: { 'src/index.ts': {}, [`${folder}/lib/a.js`]: {}, [`${folder}/lib/b.js`]: {} } };
}

test('a bundled package is listed once, with its licence and its notice', () => {
  const metafile = bundleWith({ 'LICENSE.md': 'The terms.\n', NOTICE: 'The credits.\n' });
  const [, ...notices] = licenseNotices([metafile, metafile]).split(/-{80}\n/);
  expect(notices).toEqual(['@scope/inner 1.2.3\n\nThe terms.\n\nThe credits.\n']);
});

test.for([{}, { LICENSE: '\n' }])('a bundled package with no licence text fails the build: %j', (files) => {
  expect(() => licenseNotices([bundleWith(files)])).toThrow('@scope/inner is bundled');
});

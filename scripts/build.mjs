// Bundles the CLI, the library and the dashboard's page into dist/. `--no-types` skips the declarations.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { asModule, forNode } from './bundle.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });

const compact = { ...forNode, minifySyntax: true, minifyWhitespace: true };
const library = build({ ...compact, ...asModule, entryPoints: ['src/index.ts'], outdir: 'dist', splitting: true });

// One CommonJS file starts sooner than many modules, and what it imports lazily still runs only when needed.
const cli = build({
  ...compact,
  entryPoints: ['src/cli/main.ts'],
  outfile: 'dist/cli-main.cjs',
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': '__module.url' },
  banner: { js: "const __module={get url(){return require('node:url').pathToFileURL(__filename).href}};" },
}).then(() => {
  const id = createHash('sha256').update(readFileSync('dist/cli-main.cjs')).digest('hex');
  const start = { entryPoints: ['src/cli/start.ts'], outfile: 'dist/cli.cjs', banner: { js: '#!/usr/bin/env node' } };
  return build({ ...compact, ...start, define: { BUNDLE_ID: JSON.stringify(id) } });
});

const page = build({
  entryPoints: { app: 'src/dashboard/page/main.tsx', index: 'src/dashboard/page/index.html' },
  outdir: 'dist/dashboard',
  bundle: true,
  format: 'esm',
  target: ['chrome123', 'firefox120', 'safari17.5'],
  minify: true,
  loader: { '.html': 'copy' },
  logLevel: 'warning',
});
await Promise.all([library, cli, page]);
chmodSync('dist/cli.cjs', 0o755);

if (!process.argv.includes('--no-types')) execFileSync('node_modules/.bin/tsc', { stdio: 'inherit' });

// Bundles the CLI, the library, Python's child process and the dashboard's page into dist/.
// `--no-types` skips the declarations.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { asModule, forNode } from './bundle.mjs';
import { licenseNotices } from './licenses.mjs';
import { findProtocolMismatches } from './shell-text.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const mismatches = findProtocolMismatches('remote/main.sh');
if (mismatches.length > 0) {
  console.error(mismatches.join('\n'));
  process.exit(1);
}

rmSync('dist', { recursive: true, force: true });

const compact = { ...forNode, minifySyntax: true, minifyWhitespace: true, metafile: true };
const results = (await Promise.all([buildLibrary(), buildCli(), buildRpc(), buildDashboardPage()])).flat();
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', licenseNotices(results.map((result) => result.metafile)));

if (!process.argv.includes('--no-types')) execFileSync('node_modules/.bin/tsc', { stdio: 'inherit' });

function buildLibrary() {
  return build({ ...compact, ...asModule, entryPoints: ['src/index.ts'], outdir: 'dist', splitting: true });
}

function buildRpc() {
  return build({ ...compact, ...asModule, entryPoints: ['src/rpc/main.ts'], outfile: 'dist/rpc.js' });
}

async function buildCli() {
  // One CommonJS file starts sooner than many modules, and what it imports lazily still runs only when needed.
  const main = await build({
    ...compact,
    entryPoints: ['src/cli/main.ts'],
    outfile: 'dist/cli-main.cjs',
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__module.url' },
    banner: { js: "const __module={get url(){return require('node:url').pathToFileURL(__filename).href}};" },
  });
  const id = createHash('sha256').update(readFileSync('dist/cli-main.cjs')).digest('hex');
  const start = await build({
    ...compact,
    entryPoints: ['src/cli/start.ts'],
    outfile: 'dist/cli.cjs',
    banner: { js: '#!/usr/bin/env node' },
    define: { BUNDLE_ID: JSON.stringify(id) },
  });
  chmodSync('dist/cli.cjs', 0o755);
  return [main, start];
}

function buildDashboardPage() {
  return build({
    entryPoints: { app: 'src/dashboard/page/main.tsx', index: 'src/dashboard/page/index.html' },
    outdir: 'dist/dashboard',
    bundle: true,
    format: 'esm',
    target: ['chrome123', 'firefox120', 'safari17.5'],
    minify: true,
    loader: { '.html': 'copy' },
    logLevel: 'warning',
    metafile: true,
  });
}

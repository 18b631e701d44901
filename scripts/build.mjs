// Bundles the CLI, the library and the dashboard's page into dist/. `--no-types` skips the declarations.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { readShell } from './shell-text.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });

const shellAsText = {
  name: 'shell-as-text',
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.sh$/ }, ({ path }) => ({ contents: readShell(path), loader: 'text' })),
};

const program = build({
  entryPoints: Object.fromEntries(
    Object.entries({ cli: 'src/cli/main.ts', index: 'src/index.ts' }).filter(([, path]) => existsSync(path)),
  ),
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  minifySyntax: true,
  minifyWhitespace: true,
  // Bundled CommonJS dependencies call require() for Node's own modules.
  banner: {
    js: "import{createRequire as __require_from}from'node:module';const require=__require_from(import.meta.url);",
  },
  plugins: [shellAsText],
  logLevel: 'warning',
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
await Promise.all([program, page]);
if (existsSync('dist/cli.js')) chmodSync('dist/cli.js', 0o755);

if (!process.argv.includes('--no-types')) execFileSync('node_modules/.bin/tsc', { stdio: 'inherit' });

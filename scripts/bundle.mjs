import { build } from 'esbuild';
import { readShell } from './shell-text.mjs';

/** Makes a TypeScript program that imports src/ or test/support/ into one file that Node 20 runs. */
export async function bundle(entry, outfile) {
  const shellAsText = {
    name: 'shell-as-text',
    setup: (bundler) =>
      bundler.onLoad({ filter: /\.sh$/ }, ({ path }) => ({ contents: readShell(path), loader: 'text' })),
  };
  await build({
    entryPoints: [entry],
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    sourcemap: 'inline',
    banner: {
      js: "import{createRequire as __require_from}from'node:module';const require=__require_from(import.meta.url);",
    },
    plugins: [shellAsText],
    logLevel: 'warning',
  });
}

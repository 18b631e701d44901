import { build } from 'esbuild';
import { readShell } from './shell-text.mjs';

const shellAsText = {
  name: 'shell-as-text',
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.sh$/ }, ({ path }) => ({ contents: readShell(path), loader: 'text' })),
};

/** esbuild's options for code that Node 20 runs. */
export const forNode = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  plugins: [shellAsText],
  logLevel: 'warning',
};

export const asModule = {
  format: 'esm',
  // Bundled CommonJS dependencies call require() for Node's own modules.
  banner: {
    js: "import{createRequire as __require_from}from'node:module';const require=__require_from(import.meta.url);",
  },
};

/** Makes a TypeScript program that imports src/ or test/support/ into one file. */
export async function bundle(entry, outfile) {
  await build({ ...forNode, ...asModule, entryPoints: [entry], outfile, sourcemap: 'inline' });
}

import { build } from 'esbuild';
import { shellModule } from './shell-text.mjs';

const shellAsText = {
  name: 'shell-as-text',
  setup: (bundler) => bundler.onLoad({ filter: /\.sh$/ }, ({ path }) => ({ contents: shellModule(path) })),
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

/** Bundles a TypeScript program, with what it imports from src/ and test/support/, into one file. */
export async function bundle(entry, outfile) {
  await build({ ...forNode, ...asModule, entryPoints: [entry], outfile, sourcemap: 'inline' });
}

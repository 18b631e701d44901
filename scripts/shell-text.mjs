// Gives the bundlers scripts/remote, which is TypeScript because it imports src/protocol.
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

const entry = fileURLToPath(new URL('remote/index.ts', import.meta.url));
const [bundle] = buildSync({
  entryPoints: [entry],
  bundle: true,
  platform: 'node',
  format: 'esm',
  write: false,
}).outputFiles;

export const { shellModule, findProtocolMismatches } = await import(
  `data:text/javascript,${encodeURIComponent(bundle.text)}`
);

// Writes the Python package's types and calls from the TypeScript ones. With --check, it only fails if one is stale.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { PositionEncoding, Workspace } from '@astral-sh/ruff-wasm-nodejs';
import { parse } from 'smol-toml';
import { readApi } from './read-api.mjs';
import { apiModule, typesModule } from './write-api.mjs';

process.chdir(fileURLToPath(new URL('../..', import.meta.url)));
const ruff = new Workspace(parse(readFileSync('ruff.toml', 'utf8')), PositionEncoding.Utf32);
const api = readApi();
const files = { 'python/sortie/types.py': typesModule(api), 'python/sortie/_api.py': apiModule(api) };

for (const [path, unformatted] of Object.entries(files)) {
  const text = ruff.format(unformatted);
  if (!process.argv.includes('--check')) {
    writeFileSync(path, text);
  } else if (text !== readFileSync(path, 'utf8')) {
    console.error(`${path} is out of date. Run: npm run generate`);
    process.exitCode = 1;
  }
}

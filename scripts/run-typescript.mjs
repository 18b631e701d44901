// node scripts/run-typescript.mjs PROGRAM.ts [ARGUMENT...]: for programs that use the test cluster outside vitest.
import { rmSync } from 'node:fs';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { bundle } from './bundle.mjs';

const [program] = process.argv.splice(2, 1);
const bundled = fileURLToPath(new URL(`../node_modules/.cache/program-${process.pid}.mjs`, import.meta.url));
await bundle(program, bundled);
process.on('exit', () => rmSync(bundled, { force: true }));
process.setSourceMapsEnabled(true);
await import(pathToFileURL(bundled).href);

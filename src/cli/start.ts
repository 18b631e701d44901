// The installed command. It starts connecting, and only then loads the rest of the CLI, which begins in main.ts.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { preconnect } from '../transport/preconnect/index.js';
import { compileWithCache } from './compile-cache.js';

/** The hash of the CLI's bundle. The build fills it in. */
declare const BUNDLE_ID: string;

const preconnector = preconnect(BUNDLE_ID);

const bundle = join(__dirname, 'cli-main.cjs');
const source = `(function (require, __filename, preconnector) {${readFileSync(bundle, 'utf8')}\n})`;
const runBundle = compileWithCache(source, bundle, BUNDLE_ID).runInThisContext();
runBundle(require, bundle, preconnector);

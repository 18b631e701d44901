#!/usr/bin/env node
import { reportError } from './exit.js';
import { parseCommandLine } from './parse.js';
import { flush } from './terminal.js';

const argv = process.argv.slice(2);
let code = 0;
try {
  const invocation = await parseCommandLine(argv);
  if (invocation) code = await (await import('./context.js')).invoke(invocation);
} catch (error) {
  const end = argv.indexOf('--');
  code = await reportError(error, argv.slice(0, end < 0 ? undefined : end).includes('--json'));
}
await flush();
process.exit(code);

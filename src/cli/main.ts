import type { HeadStarts } from '../transport/head-start.js';
import { reportError } from './exit.js';
import { parseCommandLine } from './parse.js';
import { flush } from './terminal.js';

/** From start.ts. */
declare const headStarts: HeadStarts;

void main(process.argv.slice(2)).then(async (code) => {
  await flush();
  process.exit(code);
});

async function main(argv: string[]): Promise<number> {
  try {
    const invocation = await parseCommandLine(argv);
    return invocation ? await (await import('./context.js')).invoke(invocation, headStarts) : 0;
  } catch (error) {
    const end = argv.indexOf('--');
    return reportError(error, argv.slice(0, end < 0 ? undefined : end).includes('--json'));
  }
}

// The CLI's bundle begins here. start.ts runs it.
import type { Preconnector } from '../transport/preconnect/index.js';
import { commandTable } from './command-table.js';
import { reportError } from './errors.js';
import { parseCommandLine, splitAtDashes } from './parse.js';
import { flush } from './terminal.js';

/** start.ts passes this in. */
declare const preconnector: Preconnector | undefined;

void main(process.argv.slice(2)).then(async (exitCode) => {
  await flush();
  process.exit(exitCode);
});

async function main(argv: string[]): Promise<number> {
  try {
    const invocation = await parseCommandLine(commandTable, argv);
    if (!invocation) return 0;
    const { invoke } = await import('./invoke.js');
    return await invoke(invocation, commandTable, preconnector);
  } catch (error) {
    // The command line may not have parsed, so the flag is looked for directly.
    const json = splitAtDashes(argv).before.includes('--json');
    return reportError(error, json);
  }
}

// The CLI's bundle begins here. start.ts runs it.
import { allowFrugalHeap } from '../core/frugal-heap.js';
import { requireSupportedSystem } from '../core/this-machine.js';
import type { Preconnector } from '../transport/preconnect/index.js';
import { commandTable } from './command-table.js';
import { reportError } from './errors.js';
import { installLastGuard } from './last-guard.js';
import { parseCommandLine, splitAtDashes } from './parse.js';
import { flush } from './terminal.js';

/** start.ts passes this in. */
declare const preconnector: Preconnector | undefined;

void main(process.argv.slice(2)).then(async (exitCode) => {
  await flush();
  process.exit(exitCode);
});

async function main(argv: string[]): Promise<number> {
  // The command line may not parse, so the flag is looked for directly.
  const json = splitAtDashes(argv).before.includes('--json');
  installLastGuard(json);
  allowFrugalHeap();
  try {
    requireSupportedSystem();
    const invocation = await parseCommandLine(commandTable, argv);
    if (!invocation) return 0;
    const { invoke } = await import('./invoke.js');
    return await invoke(invocation, commandTable, preconnector);
  } catch (error) {
    return reportError(error, json);
  }
}

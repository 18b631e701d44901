// Keeps Node's own warnings and stack traces from the user. SORTIE_DEBUG shows them.
import { isDebugging } from '../core/debug.js';
import { reportError } from './errors.js';
import { flush } from './terminal.js';

export function installLastGuard(json: boolean): void {
  // Node prints a warning from a listener of its own.
  if (!isDebugging()) process.removeAllListeners('warning');

  let isReporting = false;
  const report = async (error: unknown) => {
    // Further errors follow from the first.
    if (isReporting) return;
    isReporting = true;
    const exitCode = await reportError(error, json);
    await flush();
    process.exit(exitCode);
  };
  process.on('uncaughtException', report).on('unhandledRejection', report);
}

// Calls the sandbox from a process of its own, with that process's user and environment.
import { sandboxConfig, sandboxStatus, startSandbox, stopSandbox } from '../../src/sandbox/index.js';

const [name, options = '{}'] = process.argv.slice(2);
const sandbox = { sandboxConfig, sandboxStatus, startSandbox, stopSandbox };
const notes = [];
try {
  const value = await sandbox[name]({ ...JSON.parse(options), onNote: (text) => notes.push(text) });
  console.log(JSON.stringify({ value, notes }));
} catch ({ code, message, hint }) {
  console.log(JSON.stringify({ error: { code, message, hint } }));
}

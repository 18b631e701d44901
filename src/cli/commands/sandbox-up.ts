import { sandboxStatus, startSandbox } from '../../sandbox/index.js';
import type { Command } from '../command.js';
import { note, printJson } from '../terminal.js';

export default {
  details: 'The sandbox needs no root and opens no port. It stops by itself after an idle hour.',
  needsNoCluster: true,
  async action({ flags, signal }) {
    await startSandbox({ onNote: note, signal });
    if (flags.json) await printJson(await sandboxStatus());
    note('The sandbox is running. Try: sortie run --on sandbox -- hostname');
  },
} satisfies Command;

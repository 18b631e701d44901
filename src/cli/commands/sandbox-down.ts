import { sandboxStatus, stopSandbox } from '../../sandbox/index.js';
import type { Command } from '../command.js';
import { note, printJson } from '../terminal.js';

export default {
  needsNoCluster: true,
  async action({ flags }) {
    const { running } = await sandboxStatus();
    await stopSandbox();
    if (flags.json) await printJson(await sandboxStatus());
    note(running ? 'Stopped the sandbox. Its runs stay.' : 'The sandbox was not running.');
  },
} satisfies Command;

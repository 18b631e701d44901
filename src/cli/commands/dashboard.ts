import { once } from 'node:events';
import { openBrowser } from '../../dashboard/open-browser.js';
import { startDashboard } from '../../dashboard/server.js';
import { type Command, flag } from '../command.js';
import { usageError } from '../errors.js';
import { HIGHEST_PORT, wholeNumber } from '../flag-values.js';
import { note, print, printJson } from '../terminal.js';

export default {
  details:
    'The dashboard prints its URL and runs until Ctrl-C. It listens only on the loopback address, and the URL ' +
    'holds the token that lets you in. Without --on, it shows every cluster.',
  flags: [
    flag('--port <number>', 'listen on this port instead of any free one'),
    flag('--no-open', 'do not open a browser'),
  ],
  showsEveryCluster: true,
  async action({ flags, clusters, signal }) {
    const port = wholeNumber('--port', flags.port);
    if (port && port > HIGHEST_PORT)
      throw usageError(`--port: ${port} is not a port.`, `Ports go up to ${HIGHEST_PORT}.`);
    const { url, close } = await startDashboard({ port, clusters, onNote: note });
    try {
      await (flags.json ? printJson({ url }) : print(url));
      note('Whoever has this URL can see and cancel your runs. Ctrl-C stops the dashboard, and leaves the runs alone.');
      if (flags.open !== false) openBrowser(url);
      if (!signal.aborted) await once(signal, 'abort');
    } finally {
      await close();
    }
  },
} satisfies Command<{ port?: string; open?: boolean }>;

import type { Command } from '../command.js';
import { OWN_FAILURE } from '../exit.js';
import { describeChecks } from '../show/checks.js';
import { colors, print, printJson } from '../terminal.js';

export default {
  arguments: ['[cluster]'],
  details:
    'Without a name, it tests the default cluster, or all if there is none. If a check fails, the exit code is 125.',
  async action({ args, flags, clusters, signal }) {
    const named = args[0] ?? clusters.preferred;
    const names = named ? [named] : await clusters.names();
    const all = [];
    // One at a time, since each may ask for a password.
    for (const name of names) {
      const checks = await (await clusters.open(name)).check({ signal });
      if (!flags.json) await print([...(all.length ? [''] : []), colors.bold(name), ...describeChecks(checks, colors)]);
      all.push(...checks.map((check) => ({ cluster: name, ...check })));
    }
    if (flags.json) await printJson(all);
    return all.every(({ ok }) => ok) ? 0 : OWN_FAILURE;
  },
} satisfies Command;

import { colors } from '../colors.js';
import type { Command } from '../command.js';
import { OWN_FAILURE } from '../exit-codes.js';
import { describeChecks } from '../show/checks.js';
import { print, printJson } from '../terminal.js';

export default {
  arguments: ['[cluster]'],
  details:
    'Without a name, sortie tests the default cluster, or every cluster if none is the default. If a check fails, ' +
    'the exit code is 125.',
  async action({ args, flags, clusters, signal }) {
    const named = args[0] ?? clusters.preferred;
    const names = named ? [named] : await clusters.names();
    const results = [];
    // One at a time, since each may ask for a password.
    for (const name of names) {
      const cluster = await clusters.open(name);
      const checks = await cluster.check({ signal });
      const gap = results.length > 0 ? [''] : [];
      if (!flags.json) await print([...gap, colors.bold(name), ...describeChecks(checks, colors)]);
      results.push(...checks.map((check) => ({ cluster: name, ...check })));
    }
    if (flags.json) await printJson(results);
    return results.every(({ ok }) => ok) ? 0 : OWN_FAILURE;
  },
} satisfies Command;

import { parseDuration } from '../../spec/units.js';
import { colors } from '../colors.js';
import { type Command, flag } from '../command.js';
import { usageError } from '../errors.js';
import { OWN_FAILURE } from '../exit-codes.js';
import { parseFlag } from '../flag-values.js';
import { describeChecks } from '../show/checks.js';
import { print, printJson } from '../terminal.js';

export default {
  arguments: ['[cluster]'],
  details:
    'Without a name, sortie tests the default cluster, or every cluster if none is the default. If a check fails, ' +
    'the exit code is 125. The test job asks github.com, or the URL in SORTIE_CHECK_URL, to see whether the node has internet.',
  flags: [
    flag('--job', "also run one tiny job with the cluster's defaults, and report what it finds on its node"),
    flag('--timeout <duration>', 'how long that job may wait in the queue; the default is 1m'),
  ],
  async action({ args, flags, clusters, signal }) {
    const { job, timeout } = flags;
    parseFlag('--timeout', timeout, parseDuration);
    if (timeout && !job) throw usageError('--timeout is for the test job.', 'Add --job.');
    const named = args[0] ?? clusters.preferred;
    const names = named ? [named] : await clusters.names();
    const results = [];
    // One at a time, since each may ask for a password.
    for (const name of names) {
      const cluster = await clusters.open(name);
      const checks = await cluster.check({ job, timeout, signal });
      const gap = results.length > 0 ? [''] : [];
      if (!flags.json) await print([...gap, colors.bold(name), ...describeChecks(checks, colors)]);
      results.push(...checks.map((check) => ({ cluster: name, ...check })));
    }
    if (flags.json) await printJson(results);
    return results.every(({ ok }) => ok) ? 0 : OWN_FAILURE;
  },
} satisfies Command<{ job?: boolean; timeout?: string }>;

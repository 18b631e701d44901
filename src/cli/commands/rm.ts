import type { RunStatus } from '../../client/types.js';
import { confirm } from '../ask.js';
import { type Command, type Context, flag } from '../command.js';
import { forgetRuns } from '../recent-runs.js';
import { find, isByName, liveNamesakes } from '../refs.js';
import { runTable } from '../show/run-table.js';
import { count } from '../show/words.js';
import { canAsk, note, print, printJson, say } from '../terminal.js';
import { duration, usage } from '../values.js';

type Flags = { olderThan?: string; dryRun?: boolean; yes?: boolean; all?: boolean };

export default {
  arguments: ['[ref...]'],
  details: "A run's logs and files go with it. Live runs are never deleted.",
  flags: [
    flag('--older-than <duration>', 'every run that ended longer ago than this, such as 30d; asks first'),
    flag('--dry-run', 'only list what would be deleted'),
    flag('-y, --yes', 'do not ask'),
    flag('--all', 'every ended run that shares the name'),
  ],
  async action(context) {
    const { args, flags } = context;
    const olderThan = duration('--older-than', flags.olderThan);
    if (args.length > 0 === (olderThan !== undefined)) {
      throw usage(
        args.length ? 'Runs and --older-than do not go together.' : 'Which runs?',
        'Write `sortie rm REF` or `sortie rm --older-than 30d`.',
      );
    }
    const runs = olderThan ? await removeOld(context, olderThan) : await removeNamed(context);
    if (!flags.dryRun) forgetRuns(runs);
    if (flags.json) return printJson(runs);
    if (!runs.length) return note(flags.dryRun ? 'Nothing would be deleted.' : 'Nothing was deleted.');
    if (flags.dryRun) await print(await runTable(runs));
    return note(
      `${flags.dryRun ? 'Would delete' : 'Deleted'} ${runs.length === 1 ? runs[0]?.id : count(runs.length, 'run')}.`,
    );
  },
} satisfies Command<Flags>;

async function removeOld({ flags, clusters, signal }: Context<Flags>, olderThan: string): Promise<RunStatus[]> {
  const cluster = await clusters.open();
  if (flags.yes || flags.dryRun) return cluster.remove({ olderThan }, { dryRun: flags.dryRun, signal });
  const old = await cluster.remove({ olderThan }, { dryRun: true, signal });
  if (!old.length) return [];
  const what = `${count(old.length, 'run')} on ${cluster.name}, with logs and files`;
  if (!canAsk())
    throw usage(
      `This would delete ${what}, and there is no terminal to ask on.`,
      'Add --yes, or list them with --dry-run.',
    );
  for (const line of await runTable(old)) say(line);
  const ids = old.map(({ id }) => id);
  return (await confirm(`Delete ${what}?`, signal)) ? cluster.remove(ids, { signal }) : [];
}

async function removeNamed(context: Context<Flags>): Promise<RunStatus[]> {
  const { args, flags, clusters, signal } = context;
  const named = args.map(async (ref) => {
    const found = await find(context, ref);
    // Only the library knows whether this names one task, which cannot be removed alone.
    if (/^\d+_\d+$/.test(found.ref ?? '')) await found.cluster.remove([found.ref ?? ''], { dryRun: true, signal });
    const live = await liveNamesakes(context, found, flags.all);
    if (!flags.all || !isByName(found)) return [found.run.snapshot];
    const namesakes = await found.cluster.list({ name: found.ref, all: true, signal });
    const ended = namesakes.filter(({ done, kind }) => done && kind !== 'foreign');
    if (ended.length && live.length) note(`Leaving ${count(live.length, 'live run')} named ${found.ref}.`);
    return ended.length ? ended : [found.run.snapshot];
  });
  const runs = (await Promise.all(named)).flat();
  const removed = [...new Set(runs.map(({ cluster }) => cluster))].map(async (name) => {
    const ids = new Set(runs.filter(({ cluster }) => cluster === name).map(({ id }) => id));
    return (await clusters.open(name)).remove([...ids], { dryRun: flags.dryRun, signal });
  });
  return (await Promise.all(removed)).flat();
}

import type { RunStatus } from '../../state/types.js';
import { type Command, type Context, flag } from '../command.js';
import { confirm } from '../confirm.js';
import { usageError } from '../errors.js';
import { find, liveRunsWithSameName, taskIndexIn, wasFoundByName } from '../find-runs.js';
import { checkedDuration } from '../flag-values.js';
import { forgetRuns } from '../recent-runs.js';
import { runTable } from '../show/run-table.js';
import { count } from '../show/words.js';
import { canPrompt, note, print, printJson, printToStderr } from '../terminal.js';

type Flags = { olderThan?: string; dryRun?: boolean; yes?: boolean; all?: boolean };

export default {
  arguments: ['[ref...]'],
  details: 'Whatever only these runs used, such as uploaded code, is deleted too. Live runs are never deleted.',
  flags: [
    flag('--older-than <duration>', 'delete every run that ended longer ago than this, such as 30d; asks first'),
    flag('--dry-run', 'only list what would be deleted'),
    flag('-y, --yes', 'do not ask for confirmation'),
    flag('--all', 'delete every ended run with the given name'),
  ],
  async action(context) {
    const { args, flags } = context;
    const olderThan = checkedDuration('--older-than', flags.olderThan);
    const hint = 'Write `sortie rm REF` or `sortie rm --older-than 30d`.';
    if (args.length === 0 && olderThan === undefined) throw usageError('Which runs?', hint);
    if (args.length > 0 && olderThan !== undefined) throw usageError('Runs and --older-than do not go together.', hint);

    const runs = olderThan ? await removeOld(context, olderThan) : await removeNamed(context);
    if (!flags.dryRun) forgetRuns(runs);
    if (flags.json) return printJson(runs);
    if (!runs.length) return note(flags.dryRun ? 'Nothing would be deleted.' : 'Nothing was deleted.');
    if (flags.dryRun) await print(await runTable(runs));
    const what = runs.length === 1 ? runs[0]?.id : count(runs.length, 'run');
    return note(flags.dryRun ? `Would delete ${what}.` : `Deleted ${what}.`);
  },
} satisfies Command<Flags>;

async function removeOld({ flags, clusters, signal }: Context<Flags>, olderThan: string): Promise<RunStatus[]> {
  const cluster = await clusters.open();
  if (flags.yes || flags.dryRun) return cluster.remove({ olderThan }, { dryRun: flags.dryRun, signal });
  const old = await cluster.remove({ olderThan }, { dryRun: true, signal });
  if (!old.length) return [];
  const what = `${count(old.length, 'run')} on ${cluster.name}, with logs and files`;
  if (!canPrompt()) {
    throw usageError(
      `This would delete ${what}, and there is no terminal to ask on.`,
      'Add --yes, or list them with --dry-run.',
    );
  }
  for (const line of await runTable(old)) printToStderr(line);
  const ids = old.map(({ id }) => id);
  return (await confirm(`Delete ${what}?`, signal)) ? cluster.remove(ids, { signal }) : [];
}

async function removeNamed(context: Context<Flags>): Promise<RunStatus[]> {
  const { args, flags, clusters, signal } = context;
  const runs = (await Promise.all(args.map((ref) => findByRef(context, ref)))).flat();
  const clusterNames = new Set(runs.map(({ cluster }) => cluster));
  const removals = [...clusterNames].map(async (name) => {
    const ids = new Set(runs.filter(({ cluster }) => cluster === name).map(({ id }) => id));
    const cluster = await clusters.open(name);
    return cluster.remove([...ids], { dryRun: flags.dryRun, signal });
  });
  return (await Promise.all(removals)).flat();
}

/** The run that the ref means. With --all, every ended run that has its name. */
async function findByRef(context: Context<Flags>, ref: string): Promise<RunStatus[]> {
  const { flags, signal } = context;
  const found = await find(context, ref);
  // One task of a sweep cannot be removed alone. Only the library knows whether `12_3` is one, and a dry run asks it.
  if (found.ref && taskIndexIn(found.ref)) await found.cluster.remove([found.ref], { dryRun: true, signal });
  const live = await liveRunsWithSameName(context, found, flags.all);
  if (!flags.all || !wasFoundByName(found)) return [found.run.snapshot];

  const sameName = await found.cluster.list({ name: found.ref, all: true, signal });
  const ended = sameName.filter(({ done, kind }) => done && kind !== 'foreign');
  // The library then explains why that run cannot be removed.
  if (ended.length === 0) return [found.run.snapshot];
  if (live.length > 0) note(`Leaving ${count(live.length, 'live run')} named ${found.ref}.`);
  return ended;
}

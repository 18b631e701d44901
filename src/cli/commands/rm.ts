import type { Cluster, RunFilter } from '../../api/types.js';
import type { RunStatus } from '../../state/types.js';
import { type Command, type Context, flag, repeatableFlag } from '../command.js';
import { confirm } from '../confirm.js';
import { usageError } from '../errors.js';
import { find, liveRunsWithSameName, taskIndexIn, wasFoundByName } from '../find-runs.js';
import { checkedDuration, parseStates } from '../flag-values.js';
import { forgetRuns } from '../recent-runs.js';
import { whileCounting } from '../show/disk.js';
import { describeRemoval, removalPreview } from '../show/removal.js';
import { count } from '../show/words.js';
import { canPrompt, note, print, printJson, printToStderr } from '../terminal.js';

/** Nobody wants to wait long for a question. */
const TIMEOUT_BEFORE_ASKING = '10s';

type Flags = {
  olderThan?: string;
  state?: string[];
  experiment?: string[];
  files?: string[];
  dryRun?: boolean;
  timeout?: string;
  yes?: boolean;
  all?: boolean;
};

/** For each cluster, the ids of its runs or a filter. */
type Targets = Map<Cluster, string[] | RunFilter>;

export default {
  arguments: ['[ref...]'],
  details:
    'Whatever only these runs used, such as uploaded code, is deleted too. Live runs and those labelled --keep are ' +
    'never deleted. Filters combine. With a filter or --files, sortie asks first.',
  flags: [
    flag('--older-than <duration>', 'filter: the runs that ended longer ago than this, such as 30d'),
    repeatableFlag('--state <states>', 'filter: the runs that ended in these states, separated by commas'),
    repeatableFlag('--experiment <label>', 'filter: the runs of this experiment'),
    repeatableFlag('--files <pattern>', "keep the runs, and delete the files they made that match, such as '*.pt'"),
    flag('--dry-run', 'only show what would be deleted, and the space that would be freed'),
    flag('--timeout <duration>', 'stop counting that space after this long; the default is 1m'),
    flag('-y, --yes', 'do not ask for confirmation'),
    flag('--all', 'delete every ended run with the given name'),
  ],
  async action(context) {
    const { args, flags } = context;
    checkedDuration('--timeout', flags.timeout);
    const filter = filterOf(context);
    const targets: Targets = filter ? new Map([[await context.clusters.open(), filter]]) : await findNamed(context);
    const namesSeveral = [...targets.values()].flat().length > args.length;
    // Scripts have always been able to use --all without --yes.
    const asks = Boolean(filter || flags.files || (namesSeveral && canPrompt())) && !flags.yes && !flags.dryRun;
    const runs = await remove(context, asks ? await confirmed(context, targets) : targets, flags);

    if (!flags.dryRun && !flags.files) forgetRuns(runs);
    if (flags.json) return printJson(runs);
    if (!runs.length) return note(flags.dryRun ? 'Nothing would be deleted.' : 'Nothing was deleted.');
    if (flags.dryRun) await print(await removalPreview(runs));
    const what = describeRemoval(runs, { onlyFiles: Boolean(flags.files) });
    return note(flags.dryRun ? `Would delete ${what}.` : `Deleted ${what}.`);
  },
} satisfies Command<Flags>;

/** Undefined if the user has named runs. */
function filterOf({ args, flags }: Context<Flags>): RunFilter | undefined {
  const olderThan = checkedDuration('--older-than', flags.olderThan);
  const state = parseStates(flags.state);
  const { experiment } = flags;
  const given = Object.entries({ '--older-than': olderThan, '--state': state, '--experiment': experiment });
  const [firstFlag] = given.find(([, value]) => value !== undefined) ?? [];
  const hint = 'Write `sortie rm REF`, or select runs with --older-than 30d, --state S or --experiment E.';
  if (args.length > 0 && firstFlag) throw usageError(`Runs and ${firstFlag} do not go together.`, hint);
  if (args.length === 0 && !firstFlag && !flags.files) throw usageError('Which runs?', hint);
  return args.length > 0 ? undefined : { olderThan, state, experiment };
}

async function remove(
  { flags: { files }, signal }: Context<Flags>,
  targets: Targets,
  { dryRun, timeout }: Flags,
): Promise<RunStatus[]> {
  const removals = await whileCounting(dryRun ? 'Counting' : 'Deleting', (onProgress) =>
    Promise.all(
      [...targets].map(([cluster, runs]) => cluster.remove(runs, { files, dryRun, timeout, onProgress, signal })),
    ),
  );
  return removals.flat();
}

/** Asks the user. Resolves to what was shown, or to nothing. A filter applies again, since runs may change meanwhile. */
async function confirmed(context: Context<Flags>, targets: Targets): Promise<Targets> {
  const { flags, signal } = context;
  const runs = await remove(context, targets, { dryRun: true, timeout: flags.timeout ?? TIMEOUT_BEFORE_ASKING });
  if (runs.length === 0) return new Map();
  const places = [...new Set(runs.map(({ cluster }) => cluster))].join(' and ');
  const what = `${describeRemoval(runs, { onlyFiles: Boolean(flags.files) })} on ${places}`;
  if (!canPrompt()) {
    throw usageError(
      `This would delete ${what}, and there is no terminal to ask on.`,
      'Add --yes, or list them with --dry-run.',
    );
  }
  for (const line of await removalPreview(runs)) printToStderr(line);
  if (!(await confirm(`Delete ${what}?`, signal))) return new Map();
  const shown: Targets = new Map();
  for (const [cluster, target] of targets) {
    const among = runs.filter((run) => run.cluster === cluster.name).map(({ id }) => id);
    if (among.length > 0) shown.set(cluster, Array.isArray(target) ? among : { ...target, among });
  }
  return shown;
}

async function findNamed(context: Context<Flags>): Promise<Targets> {
  const runs = (await Promise.all(context.args.map((ref) => findByRef(context, ref)))).flat();
  const targets: Targets = new Map();
  for (const name of new Set(runs.map(({ cluster }) => cluster))) {
    const ids = new Set(runs.filter(({ cluster }) => cluster === name).map(({ id }) => id));
    targets.set(await context.clusters.open(name), [...ids]);
  }
  return targets;
}

/** The run that the ref means. With --all, every ended run that has its name and is not labelled --keep. */
async function findByRef(context: Context<Flags>, ref: string): Promise<RunStatus[]> {
  const { flags, signal } = context;
  const found = await find(context, ref);
  // One task of a sweep cannot be removed alone. Only the library knows whether `12_3` is one, and a dry run asks it.
  if (found.ref && taskIndexIn(found.ref)) {
    await found.cluster.remove([found.ref], { dryRun: true, files: flags.files, signal });
  }
  const live = await liveRunsWithSameName(context, found, flags.all);
  if (!flags.all || !wasFoundByName(found)) return [found.run.snapshot];

  const sameName = await found.cluster.list({ name: found.ref, all: true, signal });
  const ended = sameName.filter(({ done, kind }) => done && kind !== 'foreign');
  const removable = ended.filter((run) => ![run, ...Object.values(run.jobs ?? {})].some(({ keep }) => keep));
  // The library then explains why that run cannot be removed.
  if (removable.length === 0) return [found.run.snapshot];
  if (live.length > 0) note(`Leaving ${count(live.length, 'live run')} named ${found.ref}.`);
  if (ended.length > removable.length)
    note(`Leaving ${count(ended.length - removable.length, 'run')} labelled --keep.`);
  return removable;
}

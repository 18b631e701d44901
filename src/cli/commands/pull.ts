import { listFilesOfRuns, pullRuns, type RunFinder, withoutJobsOfPipelines } from '../../api/pull-runs.js';
import type { PullOptions, Run, Transfer } from '../../api/types.js';
import { hasCode } from '../../core/errors.js';
import { IncompleteListing } from '../../transfer/incomplete-listing.js';
import { MissingPaths } from '../../transfer/missing-paths.js';
import { type Command, type Context, flag, repeatableFlag } from '../command.js';
import { explainInterruption } from '../errors.js';
import { find, handlesOf, listExperiments, requireRefsOrExperiment } from '../find-runs.js';
import { allowAtMostOne } from '../flag-values.js';
import { fileLine } from '../show/plan.js';
import { showTransfer } from '../show/progress.js';
import { describeTransfer, displayPath } from '../show/transfer.js';
import { count } from '../show/words.js';
import { note, print, printJson } from '../terminal.js';

interface Flags {
  to?: string;
  list?: boolean;
  force?: boolean;
  watch?: boolean;
  code?: boolean;
  path?: string[];
  exclude?: string[];
  experiment?: string[];
}

export default {
  arguments: ['[ref]', '[ref|path...]'],
  details:
    'Give paths to download only those. A word after the first run is a path if that run has it, and otherwise may ' +
    'name another run. This works on a live run too, and a second pull downloads only what has changed. In a sweep, ' +
    "each task's folder gets its values in .sortie-params.json.",
  flags: [
    flag('--to <folder>', 'where to put the files; the default is ./RUN_ID. Several runs go into FOLDER/RUN_ID'),
    flag('--code', "download the run's frozen code, instead of what it made; the default folder is ./RUN_ID/code"),
    flag('--watch', 'keep the folder current until the runs end'),
    repeatableFlag('--experiment <label>', 'download every run of this experiment'),
    repeatableFlag('--path <path>', 'download only this file, folder or pattern'),
    repeatableFlag('--exclude <pattern>', "leave out these files or folders, such as '*.pt'"),
    flag('--list', 'list the files and their sizes, and download nothing'),
    flag('--force', 'overwrite local files that differ'),
  ],
  async action(context) {
    const { args, flags } = context;
    requireRefsOrExperiment('pull', args, flags.experiment);
    allowAtMostOne({ '--list': flags.list, '--watch': flags.watch });
    allowAtMostOne({ '--code': flags.code, '--watch': flags.watch });
    if (flags.experiment) {
      const findMore = experimentFinder(context, flags.experiment);
      return pullSeveral(context, await findMore(new Set()), [], findMore);
    }
    const [ref, ...words] = args;
    const { run } = await find(context, ref);
    try {
      // A watch does not complain of a missing path until the end.
      if (flags.watch && words.length > 0) await run.files({ paths: words, signal: context.signal }).catch(keepMissing);
      return await pullOne(context, run, words);
    } catch (error) {
      if (!(error instanceof MissingPaths)) throw error;
      const others = await Promise.all(words.map((word) => error.errorFor(word) && runNamed(context, word)));
      const paths = words.filter((_, at) => !others[at]);
      if (paths.length < words.length)
        return pullSeveral(context, [run, ...others.filter((other) => other !== undefined)], paths);
      if (flags.watch && !run.snapshot.done) return pullOne(context, run, paths);
      throw error;
    }
  },
} satisfies Command<Flags>;

function keepMissing(error: unknown): void {
  if (error instanceof MissingPaths || !hasCode(error, 'cluster_error', 'not_found')) throw error;
}

async function runNamed(context: Context, word: string): Promise<Run | undefined> {
  try {
    const { run } = await find(context, word);
    return run.snapshot.kind === 'foreign' ? undefined : run;
  } catch (error) {
    if (!hasCode(error, 'not_found')) throw error;
    return undefined;
  }
}

const experimentFinder =
  (context: Context, experiments: string[]): RunFinder =>
  async (known) => {
    const runs = withoutJobsOfPipelines(await listExperiments(context, experiments));
    return handlesOf(
      context,
      runs.filter(({ id }) => !known.has(id)),
    );
  };

function optionsOf({ flags, signal }: Context<Flags>, words: readonly string[]): PullOptions {
  const { to, force, watch, code, exclude, path = [] } = flags;
  return { paths: [...words, ...path], exclude, to, force, watch, code, onProgress: showTransfer, signal };
}

async function pullOne(context: Context<Flags>, run: Run, paths: readonly string[]): Promise<void> {
  const options = optionsOf(context, paths);
  if (context.flags.list) return printFiles(context, run.files(options), nothingFrom(run.id, options));
  const pulled = await announced(context, [run], () => run.pull(options));
  return context.flags.json ? printJson(pulled) : notePulled(run.id, pulled, options);
}

async function pullSeveral(
  context: Context<Flags>,
  runs: readonly Run[],
  paths: readonly string[],
  findMore?: RunFinder,
): Promise<void> {
  const options = optionsOf(context, paths);
  if (context.flags.list) return printFiles(context, listFilesOfRuns(runs, options), 'There are no files to pull.');
  const pulled = await announced(context, runs, () => pullRuns(runs, options, findMore));
  if (context.flags.json) return printJson(pulled);
  for (const each of pulled) notePulled(each.run, each, options);
}

/** Says that a watch has begun, and afterwards which of its runs did not complete. */
async function announced<T>({ flags }: Context<Flags>, runs: readonly Run[], pull: () => Promise<T>): Promise<T> {
  if (!flags.watch) return pull();
  const live = runs.filter(({ snapshot }) => !snapshot.done);
  const subject = live.length === 1 ? `${live[0]?.id} ends` : `${count(live.length, 'run')} end`;
  if (live.length > 0) note(`Pulling new files until ${subject}. Ctrl-C stops only the watch.`);
  const pulled = await pull().catch(
    explainInterruption('Stopped watching; nothing was cancelled.', 'The same command carries on from here.'),
  );
  for (const { id, snapshot } of live) {
    if (snapshot.state !== 'completed') note(`${id} did not complete. \`sortie status ${id}\` says why.`);
  }
  return pulled;
}

async function printFiles({ flags }: Context, listing: Promise<Transfer['files']>, nothing: string): Promise<void> {
  const files = await listing.catch(async (error) => {
    if (error instanceof IncompleteListing && !flags.json) await print(error.files.map(fileLine));
    throw error;
  });
  if (flags.json) return printJson(files);
  return files.length ? print(files.map(fileLine)) : note(nothing);
}

function notePulled(id: string, pulled: Transfer, options: PullOptions): void {
  const hasFiles = pulled.files.length + pulled.unchanged > 0;
  note(hasFiles ? describeTransfer(pulled, displayPath(pulled.directory)) : nothingFrom(id, options));
}

const nothingFrom = (id: string, { paths, exclude, code }: PullOptions): string =>
  paths?.length || exclude?.length
    ? `${id} has none of the chosen files.`
    : `${id} has ${code ? 'shipped' : 'made or changed'} no files.`;

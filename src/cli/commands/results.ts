import type { Run } from '../../api/types.js';
import type { ResultRow } from '../../state/types.js';
import { type Command, type Context, flag, repeatableFlag } from '../command.js';
import { withoutEscapes } from '../escapes.js';
import { findRuns, handlesOf, listExperiments, requireRefsOrExperiment } from '../find-runs.js';
import { allowAtMostOne } from '../flag-values.js';
import { resultCsv, resultTable, sortResults } from '../show/results.js';
import { note, print, printJson } from '../terminal.js';

const MAX_SHOWN_PROBLEMS = 5;

export default {
  arguments: ['[ref...]'],
  details: "Each row has a task's parameters, state and time, and the JSON object that it wrote to $SORTIE_RESULT.",
  flags: [
    flag('--sort <key>', 'sort by this column; write -KEY for descending order'),
    flag('--csv', 'print CSV'),
    repeatableFlag('--experiment <label>', 'show every run of this experiment'),
  ],
  async action(context) {
    const { args, flags, signal } = context;
    requireRefsOrExperiment('results', args, flags.experiment);
    allowAtMostOne({ '--csv': flags.csv, '--json': flags.json });
    const { experiment } = flags;
    const runs = await (experiment === undefined ? findRuns(context, args) : experimentRuns(context, experiment));
    const found = (await Promise.all(runs.map((run) => run.results({ signal })))).flat();
    const rows = flags.sort === undefined ? found : sortResults(found, flags.sort);
    if (flags.json) return printJson(rows);

    if (flags.csv) await print(process.stdout.isTTY ? resultCsv(rows).map(withoutEscapes) : resultCsv(rows));
    else await print(await resultTable(rows));
    return noteMissingResults(rows);
  },
} satisfies Command<{ sort?: string; csv?: boolean; experiment?: string[] }>;

/** A pipeline's results include those of its jobs, so the jobs are left out, or they would count twice. */
async function experimentRuns(context: Context, experiments: string[]): Promise<Run[]> {
  const runs = await listExperiments(context, experiments);
  const ids = new Set(runs.map(({ id }) => id));
  const outermost = runs.filter(({ pipeline }) => !pipeline || !ids.has(pipeline));
  return handlesOf(context, outermost);
}

function noteMissingResults(rows: ResultRow[]): void {
  const unreadable = rows.filter(({ problem }) => problem);
  const shown = unreadable.slice(0, MAX_SHOWN_PROBLEMS);
  for (const { run, index, problem } of shown) note(`Task ${index} of ${run}: ${problem}`);
  if (unreadable.length > shown.length) note(`${unreadable.length - shown.length} more results could not be read.`);
  if (!rows.some(({ result, problem }) => result || problem)) note('No task has written to $SORTIE_RESULT.');
}

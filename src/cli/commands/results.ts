import { type ResultColumn, sortResults } from '../../runs/result-columns.js';
import { groupResults } from '../../runs/result-groups.js';
import { withoutRepeatedTasks } from '../../runs/results.js';
import type { ResultGroup, ResultRow } from '../../state/types.js';
import { type Command, flag, repeatableFlag } from '../command.js';
import { withoutEscapes } from '../escapes.js';
import { findRuns, handlesOf, listExperiments, requireRefsOrExperiment } from '../find-runs.js';
import { allowAtMostOne } from '../flag-values.js';
import { describeMixedCode } from '../show/commits.js';
import { resultCsv, resultTable, shownColumns } from '../show/results.js';
import { count } from '../show/words.js';
import { note, print, printJson } from '../terminal.js';

const MAX_SHOWN_PROBLEMS = 5;

type Flags = { sort?: string; groupBy?: string[]; usage?: boolean; csv?: boolean; experiment?: string[] };

export default {
  arguments: ['[ref...]'],
  details:
    "Each row has a task's parameters, state and time, and the JSON object that it wrote to $SORTIE_RESULT. Nested " +
    'values have dotted keys, such as val.loss.',
  flags: [
    flag('--sort <key>', 'sort by this column; write -KEY for descending order'),
    repeatableFlag('--group-by <key>', 'show the count, mean and standard deviation for each value of this column'),
    flag('--usage', "show each task's peak memory as well as its time"),
    flag('--csv', 'print CSV'),
    repeatableFlag('--experiment <label>', 'show every run of this experiment'),
  ],
  async action(context) {
    const { args, flags, signal } = context;
    requireRefsOrExperiment('results', args, flags.experiment);
    allowAtMostOne({ '--csv': flags.csv, '--json': flags.json });
    const { experiment, sort, groupBy, usage } = flags;
    const runs = await (experiment === undefined
      ? findRuns(context, args)
      : handlesOf(context, await listExperiments(context, experiment)));
    const rows = withoutRepeatedTasks((await Promise.all(runs.map((run) => run.results({ signal })))).flat());

    if (groupBy) {
      const { groups, columns } = groupResults(rows, { by: groupBy, sort, usage });
      await show(groups, () => columns, flags);
      if (!flags.json) noteLeftOut(groups);
    } else {
      await show(sort === undefined ? rows : sortResults(rows, sort), () => shownColumns(rows, flags), flags);
    }
    for (const warning of describeMixedCode(rows)) note(warning);
    if (flags.json) return;
    noteMissingResults(rows);
    if (usage && rows.some(({ state, peakMemoryBytes }) => state === 'completed' && !peakMemoryBytes)) {
      note('Peak memory is not known for tasks that workers ran, and for some that ended within a moment.');
    }
  },
} satisfies Command<Flags>;

async function show<Row>(rows: Row[], columns: () => ResultColumn<Row>[], flags: Flags & { json?: boolean }) {
  if (flags.json) return printJson(rows);
  if (!flags.csv) return print(await resultTable(rows, columns()));
  const lines = resultCsv(rows, columns());
  return print(process.stdout.isTTY ? lines.map(withoutEscapes) : lines);
}

function noteLeftOut(groups: readonly ResultGroup[]): void {
  const incomplete = groups.reduce((sum, group) => sum + group.incomplete, 0);
  if (incomplete > 0) note(`The statistics leave out ${count(incomplete, 'task')} that did not complete.`);
  const lacking = Object.keys(groups[0]?.statistics ?? {}).find((key) =>
    groups.some((group) => group.statistics[key]?.count !== group.count),
  );
  if (lacking) note(`Some tasks have no finite number for ${lacking}. ${lacking}.count says how many have one.`);
}

function noteMissingResults(rows: ResultRow[]): void {
  const unreadable = rows.filter(({ problem }) => problem);
  const shown = unreadable.slice(0, MAX_SHOWN_PROBLEMS);
  for (const { run, index, problem } of shown) note(`Task ${index} of ${run}: ${problem}`);
  if (unreadable.length > shown.length) note(`${unreadable.length - shown.length} more results could not be read.`);
  if (!rows.some(({ result, problem }) => result || problem)) note('No task has written to $SORTIE_RESULT.');
}

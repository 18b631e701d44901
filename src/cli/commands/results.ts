import type { Run } from '../../client/api.js';
import { type Command, flag } from '../command.js';
import { findEach, handleOf, listExperiment, needRefsOrExperiment } from '../refs.js';
import { resultCsv, resultTable, sortResults } from '../show/results.js';
import { note, print, printJson, withoutEscapes } from '../terminal.js';
import { atMostOne } from '../values.js';

const MOST_PROBLEMS = 5;

export default {
  arguments: ['[ref...]'],
  details: "Each row has a task's parameters, state and time, and the JSON object that it wrote to $SORTIE_RESULT.",
  flags: [
    flag('--sort <key>', 'order by this column; -KEY is descending'),
    flag('--csv', 'print CSV'),
    flag('--experiment <label>', 'every run of this experiment'),
  ],
  async action(context) {
    const { args, flags, signal } = context;
    needRefsOrExperiment('results', args, flags.experiment);
    atMostOne({ '--csv': flags.csv, '--json': flags.json });
    let runs: Run[];
    if (flags.experiment === undefined) {
      runs = await findEach(context, args);
    } else {
      const listed = await listExperiment(context, flags.experiment);
      // A pipeline's results are those of its jobs, which must not count twice.
      const outermost = listed.filter(({ pipeline }) => !pipeline || !listed.some(({ id }) => id === pipeline));
      runs = await Promise.all(outermost.map((status) => handleOf(context, status)));
    }
    const found = (await Promise.all(runs.map((run) => run.results({ signal })))).flat();
    const rows = flags.sort === undefined ? found : sortResults(found, flags.sort);
    if (flags.json) return printJson(rows);

    if (flags.csv) await print(process.stdout.isTTY ? resultCsv(rows).map(withoutEscapes) : resultCsv(rows));
    else await print(await resultTable(rows));
    const broken = rows.filter(({ problem }) => problem);
    for (const { run, index, problem } of broken.slice(0, MOST_PROBLEMS)) note(`Task ${index} of ${run}: ${problem}`);
    if (broken.length > MOST_PROBLEMS) note(`${broken.length - MOST_PROBLEMS} more results could not be read.`);
    if (!rows.some(({ result, problem }) => result || problem)) note('No task has written to $SORTIE_RESULT.');
    return 0;
  },
} satisfies Command<{ sort?: string; csv?: boolean; experiment?: string }>;

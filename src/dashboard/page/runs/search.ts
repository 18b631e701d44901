import type { RunStatus } from '../../../state/types.js';
import { stateWord } from '../format.js';

/** The Slurm id of one part of a job: an array's task `13_23`, a component `13+1` or a step `13.0`. */
const PART_OF_JOB = /^(\d+)(_[\d[\],%-]*|\+\d*)?(\.(\d*|batch|extern))?$/;

/** Whether the run has every word of the search. */
export function matcherFor(search: string): (run: RunStatus) => boolean {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return (run) => words.every((word) => textOf(run).includes(word) || namesPartOf(run, word));
}

function namesPartOf({ slurmIds, children }: RunStatus, word: string): boolean {
  const job = PART_OF_JOB.exec(word)?.[1];
  return job !== undefined && (slurmIds.includes(job) || children.includes(job));
}

const texts = new WeakMap<RunStatus, string>();

/** All the words by which a run can be found, including those of a pipeline's jobs. */
function textOf(run: RunStatus): string {
  const cached = texts.get(run);
  if (cached) return cached;
  const { name, id, cluster, experiment, state, reason, slurmIds, nodes, git, lastLines = [], jobs = {} } = run;
  const own = [name, id, cluster, experiment, stateWord(state), reason, git?.commit, ...slurmIds, ...nodes];
  const text = [...own, run.note, run.command, ...run.children, ...lastLines, ...Object.values(jobs).map(textOf)]
    .join(' ')
    .toLowerCase();
  texts.set(run, text);
  return text;
}

// The files that a submission writes into the run's folder. docs/run-folder.md describes them.

import { type RunFileName, runFileNames } from '../protocol/store.js';
import type { JobSpec } from '../spec/resolved.js';
import { pairsText } from './pairs.js';
import { paramsText } from './params.js';
import type { RunInput } from './run-input.js';
import { idsText } from './task-table.js';

/** Contents by file name. */
export type RunFiles = Record<string, string>;

interface Parts {
  plan: string;
  /** Only a heterogeneous job has one. */
  batchScript?: string;
  setupFolder?: string;
}

export function runFiles(input: RunInput, job: JobSpec, { plan, batchScript, setupFolder }: Parts): RunFiles {
  const { header, frozen, tasks, submissionNumber } = input;
  const files: RunFiles = {};
  const add = (name: RunFileName, content: string) => {
    files[name] = content;
  };
  const addList = (name: RunFileName, items: (string | undefined)[]) => {
    const lines = items.filter(Boolean).map((item) => `${item}\n`);
    if (lines.length > 0) add(name, lines.join(''));
  };

  add(`plan.${submissionNumber}`, plan);
  if (batchScript) add('batch.sh', batchScript);
  add(`job.${submissionNumber}.json`, `${JSON.stringify(frozen)}\n`);

  // An id that starts with # is an external job's, which has no folder.
  const neededRuns = input.needs.map(({ id }) => id).filter((id) => !id.startsWith('#'));
  addList('related', [...Object.values(header.jobs ?? {}), ...neededRuns, header.allocation]);
  addList('linked', Object.values(frozen.links).map(linkedRun));
  addList('uses', [setupFolder, ...(frozen.surroundings?.uses ?? [])]);

  if (submissionNumber === 1) add('run.json', `${JSON.stringify(header)}\n`);
  if (tasks) {
    const { sweep = { names: [], rows: [] } } = job;
    const paramsFile = submissionNumber === 1 ? runFileNames.params : runFileNames.laterParams(submissionNumber);
    add(paramsFile, paramsText(tasks, sweep.names, sweep.rows));
    if (header.taskId !== undefined) add(`ids.${submissionNumber}`, idsText(tasks, sweep, header.taskId));
  }
  const pairs = pairsText(input.pairs ?? {});
  if (pairs) add(`pairs.${submissionNumber}`, pairs);
  return files;
}

export function linkedRun(linkTarget: string): string | undefined {
  return /^(?:run|task|named):([^/]+)/.exec(linkTarget)?.[1];
}

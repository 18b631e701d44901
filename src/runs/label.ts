// Changing the experiment, the note and `keep` of runs that exist.
import { attempt } from '../core/batch.js';
import { SortieError } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import { LABEL_KEYS } from '../spec/keys/labels.js';
import { trueOrFalse } from '../spec/validation/scalars.js';
import { objectOrigin, SourceLocation } from '../spec/validation/source-location.js';
import { type Labels, labelLines, labelsOf } from '../state/labels.js';
import type { RunStatus } from '../state/types.js';
import type { Agent } from '../transport/agent.js';
import { isSlurmId, type RunReader } from './reader.js';
import type { RunOrTask } from './refs.js';
import type { LabelOptions } from './types.js';

export interface LabelRequest extends RunOrTask {
  labels: LabelOptions;
}

/** Gives a status or an error for each request. */
export async function labelRuns(
  { agent, reader }: { agent: Agent; reader: RunReader },
  requests: readonly LabelRequest[],
): Promise<(RunStatus | Error)[]> {
  const ids = requests.map(({ id }) => id).filter((id) => !isSlurmId(id));
  if (ids.length > 0) await reader.inspect(ids, 'brief');
  const changes = requests.map((request) => attempt(() => journalChanges(reader, request)));
  const runs = changes.flatMap((each) => (each instanceof Error ? [] : each));
  let unsafe: string[] = [];
  if (runs.length > 0) {
    unsafe = await agent.call(operations.label, { runs });
    await reader.inspect(ids, 'brief');
  }
  return requests.map(({ id }, at) => {
    const own = changes[at] ?? [];
    if (own instanceof Error) return own;
    return own.some(({ run }) => unsafe.includes(run)) ? tooLateError(id) : attempt(() => reader.status(id));
  });
}

/** A pipeline's jobs follow its `keep`. They follow its experiment too, unless they have another. */
function journalChanges(reader: RunReader, { id, task, labels }: LabelRequest) {
  const { evidence, parts } = reader.view(id);
  if (task !== undefined) {
    throw new SortieError('usage', `One task of ${id} has no labels of its own.`, {
      hint: `Label the whole sweep: sortie label ${id}`,
    });
  }
  const changes = checkedLabels(labels);
  const ofParts = parts.map(([, part]) => {
    const follows = labelsOf(part.evidence).experiment === labelsOf(evidence).experiment;
    const lines = labelLines({ experiment: follows ? changes.experiment : undefined, keep: changes.keep });
    return { run: part.evidence.id, lines };
  });
  return [{ run: id, lines: labelLines(changes) }, ...ofParts]
    .filter(({ lines }) => lines)
    .map((change) => ({ ...change, keeps: changes.keep }));
}

function checkedLabels(given: LabelOptions): Partial<Labels> {
  const where = new SourceLocation(objectOrigin('usage'));
  const readText = (name: 'experiment' | 'note') => {
    const value = given[name];
    if (value === undefined) return undefined;
    return value === '' || value === null ? null : LABEL_KEYS[name].shape.read(value, where.at(name));
  };
  const keep = given.keep === undefined ? undefined : trueOrFalse.read(given.keep, where.at('keep'));
  const labels = { experiment: readText('experiment'), note: readText('note'), keep };
  if (Object.values(labels).some((value) => value !== undefined)) return labels;
  throw new SortieError('usage', 'No label is given.', { hint: 'Give an experiment, a note or keep.' });
}

const tooLateError = (id: string) =>
  new SortieError('conflict', `A \`sortie rm\` had already begun on ${id}, so the label may have come too late.`, {
    hint: `See what is left: sortie du ${id}`,
  });

// A run's labels: those that it was submitted with, and the changes that `sortie label` has put in its journal.
import { encodeJournalEntry } from '../protocol/events.js';
import { parseJson, type RunEvidence } from './evidence.js';
import type { RunStatus } from './types.js';

export type Labels = Pick<RunStatus, 'experiment' | 'note' | 'keep'>;

export const NO_LABELS: Labels = { experiment: null, note: null, keep: false };

export function labelsOf({ header, journal }: RunEvidence): Labels {
  const labels: Labels = { experiment: header?.experiment ?? null, note: header?.note ?? null, keep: false };
  for (const entry of journal) {
    if (entry.type !== 'label') continue;
    const { experiment, note, keep } = parseJson<Partial<Labels>>(entry.json) ?? {};
    if (experiment !== undefined) labels.experiment = experiment;
    if (note !== undefined) labels.note = note;
    if (keep !== undefined) labels.keep = keep;
  }
  return labels;
}

/** Each label has a line of its own, so that bash can find `keep` and an experiment without parsing JSON. */
export function labelLines(changes: Partial<Labels>): string {
  return Object.entries(changes)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => encodeJournalEntry({ type: 'label', json: JSON.stringify({ [name]: value }) }))
    .join('');
}

// One planned run, as the steps of a submit request.

import { digest } from '../../plan/ids.js';
import { type PlannedRun, secretsText } from '../../plan/plan-run.js';
import { encodeJournalEntry } from '../../protocol/events.js';
import type { SubmitStep } from '../../protocol/operations.js';
import { runFileNames } from '../../protocol/store.js';
import { compressRanges } from '../../slurm/job-rows.js';
import { canBeUnmet, isMetBy, neededId, unmetEnding } from '../../state/dependencies.js';
import type { Ending } from '../../state/endings.js';
import { verdictLine } from '../../state/journal.js';
import type { RunReader } from '../reader.js';
import type { RunDraft } from './drafts.js';
import { linksToCheck } from './relations.js';

export function stepsOf(reader: RunReader, run: PlannedRun): SubmitStep[] {
  const draft: RunDraft = run.input;
  const { header, submissionNumber: submission, frozen, snapshot, unmet } = draft;
  const steps: SubmitStep[] = [{ step: 'run', run: header.id, submission }];
  // First, since the paths below may use its variables.
  if (draft.shell) steps.push({ step: 'environment', submission, items: draft.shell.items });
  for (const { name, path } of linksToCheck(reader, frozen.links)) {
    steps.push({ step: 'link', subject: `The link ${name}`, path });
  }
  const { workdir } = draft.job;
  // A retry that brings no code runs what is there.
  const syncedRoot = workdir.kind === 'remote' && (snapshot || submission === 1) ? workdir.root : undefined;
  if (header.remote) steps.push({ step: 'remote', path: header.remote, make: syncedRoot !== undefined });
  if (syncedRoot && snapshot) steps.push({ step: 'sync', submission, project: digest(syncedRoot) });
  for (const [name, content] of Object.entries(run.files)) steps.push({ step: 'file', name, content });
  steps.push({ step: 'round', submission, json: JSON.stringify(run.submission) });
  if (run.secrets) steps.push({ step: 'secrets', content: run.secrets });
  steps.push(...notifierSteps(draft));
  const now = Math.floor(Date.now() / 1000);
  const verdict = unmet ? verdictLine(submission, explainUnmet(reader, draft, unmet), now) : '';
  const lines = verdict + prunedLines(draft, now);
  if (lines) steps.push({ step: 'journal', lines });
  steps.push({ step: 'packs', packs: snapshot || run.loginSetup ? frozen.code.packs : [] });
  if (frozen.attached && submission === 1) steps.push({ step: 'attach', pack: frozen.attached });
  if (run.loginSetup) steps.push({ step: 'built', run: header.id, folder: run.loginSetup });
  return steps;
}

function notifierSteps({ notifier, submissionNumber }: RunDraft): SubmitStep[] {
  const files = {
    [runFileNames.notifyText]: notifier?.text,
    [runFileNames.notifySecrets(submissionNumber)]: secretsText(notifier?.secrets ?? {}) || undefined,
  };
  return Object.entries(files).flatMap(([name, content]) =>
    content === undefined ? [] : { step: 'secret', name, content },
  );
}

/** A task that is cancelled in the journal leaves as soon as Slurm starts it. */
function prunedLines({ pruned = [], submissionNumber: submission }: RunDraft, time: number): string {
  if (pruned.length === 0) return '';
  const cancels = pruned.map((task) => encodeJournalEntry({ type: 'cancelled', submission, time, task: `${task}` }));
  return encodeJournalEntry({ type: 'pruned', submission, tasks: compressRanges(pruned) }) + cancels.join('');
}

/** The ending of a run that is never queued, because the needed run has already ended in the wrong way. */
function explainUnmet(reader: RunReader, { header, needs }: RunDraft, id: string): Ending {
  const { state, name, pipeline } = reader.status(id);
  const isSibling = pipeline !== undefined && pipeline === header.pipeline;
  const unmet = needs.filter(
    (need) => neededId(need) === id && (state === 'unknown' ? canBeUnmet(need.on) : !isMetBy(need.on, state)),
  );
  return unmetEnding(unmet.map((dependency) => ({ dependency, name: isSibling ? name : undefined, endedAs: state })));
}

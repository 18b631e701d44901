// One planned run, as the steps of a submit request.

import type { PlannedRun } from '../../plan/plan-run.js';
import type { SubmitStep } from '../../protocol/operations.js';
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
  for (const { name, path } of linksToCheck(reader, frozen.links)) {
    steps.push({ step: 'link', subject: `The link ${name}`, path });
  }
  if (header.remote) steps.push({ step: 'remote', path: header.remote });
  for (const [name, content] of Object.entries(run.files)) steps.push({ step: 'file', name, content });
  steps.push({ step: 'round', submission, json: JSON.stringify(run.submission) });
  if (run.secrets) steps.push({ step: 'secrets', content: run.secrets });
  if (unmet) {
    const now = Math.floor(Date.now() / 1000);
    steps.push({ step: 'journal', lines: verdictLine(submission, explainUnmet(reader, draft, unmet), now) });
  }
  steps.push({ step: 'packs', packs: snapshot || run.loginSetup ? frozen.code.packs : [] });
  if (frozen.attached && submission === 1) steps.push({ step: 'attach', pack: frozen.attached });
  if (run.loginSetup) steps.push({ step: 'built', run: header.id, folder: run.loginSetup });
  return steps;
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

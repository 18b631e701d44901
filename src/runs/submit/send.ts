// Sends the submit request, and sends it again until the cluster has all that it needs.
import { randomUUID } from 'node:crypto';
import { abortError, sleep, throwIfAborted } from '../../core/abort.js';
import { isDebugging } from '../../core/debug.js';
import { SortieError } from '../../core/errors.js';
import type { PlannedRun } from '../../plan/plan-run.js';
import { operations, type SubmitStep } from '../../protocol/operations.js';
import { runFileNames, runFolder } from '../../protocol/store.js';
import type { Snapshot } from '../../snapshot/index.js';
import { parseReport } from '../../state/evidence.js';
import type { TransferOptions } from '../../transfer/types.js';
import { uploadPacks } from '../../transfer/upload-packs.js';
import type { FrameListener } from '../../transport/call.js';
import { untilAborted } from '../../transport/call.js';
import { textOf } from '../../transport/frames.js';
import { codeOf, type RunDraft } from './drafts.js';
import { runSetupOnLogin } from './login-setup.js';
import { addNotifier } from './notify.js';
import { diskFullError, Planner } from './planner.js';
import type { SubmitServices } from './services.js';
import { stepsOf } from './steps.js';

const MOST_ROUND_TRIPS = 40;

/** Something that only one run may have: a key, or an allocation's name. */
export interface Claim {
  hash: string;
  /** An ended run that has it now. */
  replaces?: string;
}

/** Resolves to the id of the run that already holds the claim, if one does. Then nothing was submitted. */
export async function sendDrafts(
  services: SubmitServices,
  drafts: RunDraft[],
  options: TransferOptions,
  claim?: Claim,
): Promise<string | undefined> {
  const { reader, cluster } = services;
  addNotifier(drafts);
  const planner = new Planner(services, options.signal);
  let planned = await planner.plan(drafts);
  const uploaded = new Set<Snapshot>();
  const token = randomUUID();
  for (let trips = 0; trips < MOST_ROUND_TRIPS; trips++) {
    const snapshots = [
      ...new Set(drafts.flatMap(({ snapshot, attachment }) => [snapshot ?? [], attachment ?? []].flat())),
    ];
    const toUpload = snapshots.filter((snapshot) => !uploaded.has(snapshot));
    const { outcome, words, body } = await sendRequest(services, { planned, toUpload, token, claim }, options);
    for (const snapshot of snapshots) uploaded.add(snapshot);
    if (outcome !== 'missing') await Promise.all(snapshots.map((snapshot) => snapshot.commit()));
    const namedRun = planned.find(({ input }) => input.header.id === words[0]) as PlannedRun;
    switch (outcome) {
      case 'queued':
        reader.knowledge.learn(parseReport(body));
        if (isDebugging()) services.note(whereTracesGo(reader.clusterInfo.store, drafts));
        return undefined;
      case 'existing':
        return words[0];
      case 'unreached':
        throw unreachedError(cluster.name, body);
      case 'unrecorded':
        throw diskFullError('Cannot record the job: No space left on device, or the run was removed');
      case 'refused':
        planned = await planner.replan(planned, namedRun, body, Number(words[1] ?? 0));
        break;
      case 'again':
        await sleep(100 * trips, options.signal);
        break;
      case 'build':
        // A setup can take long, so a job that can never start is refused first.
        await planner.plan(drafts, { checkAll: true });
        await runSetupOnLogin(services, namedRun.input, words.slice(1).join(' '), options.signal);
        break;
      case 'missing':
        await repack(drafts, words);
        planned = await planner.plan(drafts);
        break;
    }
  }
  throw new SortieError('cluster_error', `${cluster.name} keeps losing what is uploaded to it.`, {
    hint: 'Check whether something else is deleting files under the root folder.',
  });
}

/** The uploads and the request must share a session, so after a lost connection both are sent again. */
function sendRequest(
  { agent, reader, note }: SubmitServices,
  { planned, toUpload, token, claim }: { planned: PlannedRun[]; toUpload: Snapshot[]; token: string; claim?: Claim },
  options: TransferOptions,
) {
  const { signal } = options;
  const onFrame: FrameListener = (_, parts) => note(textOf(parts));
  return agent.withReconnect(async (session) => {
    const uploads = await uploadPacks(session, toUpload, options);
    throwIfAborted(signal);
    const steps: SubmitStep[] = uploads.map((upload) => ({ step: 'upload', ...upload }));
    steps.push({ step: 'token', token });
    if (claim) steps.push({ step: 'key', ...claim });
    steps.push(...planned.flatMap((run) => stepsOf(reader, run)));
    try {
      return await untilAborted(session.call(operations.submit, { steps }, { onFrame }), { signal });
    } catch (error) {
      throw signal?.aborted ? abortedTooLateError(signal, planned[0]?.input.header.id) : error;
    }
  }, options);
}

/** For when the cluster has lost packs that this machine's cache counted on. */
async function repack(drafts: RunDraft[], missing: readonly string[]): Promise<void> {
  const remade = new Map<Snapshot, Snapshot>();
  for (const draft of drafts) {
    // The same files make the same pack, and a new snapshot is uploaded again.
    if (missing.includes(draft.frozen.attached ?? '')) draft.attachment = await draft.attachment?.withoutPacks(missing);
    if (!draft.snapshot?.packs.some(({ id }) => missing.includes(id))) continue;
    const snapshot = remade.get(draft.snapshot) ?? (await draft.snapshot.withoutPacks(missing));
    remade.set(draft.snapshot, snapshot);
    draft.snapshot = snapshot;
    draft.frozen = { ...draft.frozen, code: codeOf(snapshot) };
  }
}

function whereTracesGo(store: string, drafts: readonly RunDraft[]): string {
  // A pipeline's own run has no job.
  const folders = drafts.filter(({ header }) => !header.jobs).map(({ header }) => `${store}/${runFolder(header.id)}`);
  const file = runFileNames.trace('HOST');
  return `SORTIE_DEBUG is set, so the job writes a trace on the cluster, one ${file} for each node, in ${folders.join(' and ')}`;
}

function abortedTooLateError(signal: AbortSignal, id: string | undefined): SortieError {
  const { code, message } = abortError(signal);
  return new SortieError(code, `${message} The cluster already had the request, so ${id} may be queued.`, {
    hint: `If \`sortie ls\` shows it: sortie cancel ${id}`,
  });
}

function unreachedError(clusterName: string, complaint: string): SortieError {
  const oneLine = complaint.replaceAll('\n', ' ').trim();
  return new SortieError('slurm_unavailable', `Slurm on ${clusterName} did not take the job within 60 s: ${oneLine}`, {
    hint: 'Nothing was queued, and nothing will start. Try again when `sinfo` answers there.',
  });
}

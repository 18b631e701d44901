import { digest } from '../../plan/ids.js';
import type { RunHeader } from '../../plan/records.js';
import type { Job } from '../../spec/types.js';
import type { RunReader } from '../reader.js';
import type { SubmitOptions } from '../types.js';
import { type RunDraft, retryIfFilesChange } from './drafts.js';
import { prepareDrafts } from './prepare.js';
import { sendDrafts } from './send.js';
import type { SubmitServices } from './services.js';

export interface AttachOptions extends SubmitOptions {
  /** For the Python package: local files, by their path in the run's `attached` folder. They are not part of its code. */
  attach?: Record<string, string>;
}

/** Resolves to the run's id. If another run has the job's key, nothing is submitted and it is that run's id. */
export async function submitJob(services: SubmitServices, given: Job, options: AttachOptions): Promise<string> {
  return retryIfFilesChange(async () => {
    const drafts = await prepareDrafts(services, given, options);
    const { header, job } = drafts[0] as RunDraft;
    if (options.attach) await attach(drafts[0] as RunDraft, options);
    if (job.key === undefined) return (await sendDrafts(services, drafts, options)) ?? header.id;

    header.fingerprints = fingerprintsOf(drafts);
    const holder = await sendDrafts(services, drafts, options, {
      hash: digest('key', job.experiment ?? null, job.key),
    });
    if (holder) services.note(await explainTakenKey(services.reader, holder, header));
    return holder ?? header.id;
  });
}

async function attach(draft: RunDraft, { attach: files = {}, signal }: AttachOptions): Promise<void> {
  const { packAttachment } = await import('../../snapshot/attachment.js');
  draft.attachment = await packAttachment(files, signal);
  draft.frozen.attached = draft.attachment.packs[0]?.id;
}

/** Local paths are left out, so that the same project on another laptop compares equal. So are the note and a script's names. */
function fingerprintsOf(drafts: readonly RunDraft[]): RunHeader['fingerprints'] {
  const portableJobs = drafts.map(({ job }) => {
    const { source, workdir, files, setup, clusters, jobs, note, ...portable } = job;
    const script = portable.script && { ...portable.script, fileName: undefined, jobName: undefined };
    return [{ ...portable, script }, setup?.run];
  });
  return { job: digest(portableJobs), code: digest(drafts.map(({ snapshot }) => snapshot?.contentId())) };
}

async function explainTakenKey(reader: RunReader, holder: string, { key, fingerprints }: RunHeader): Promise<string> {
  await reader.inspect([holder], 'full');
  const sentences = [`The key ${key} belongs to ${holder}, so nothing new was submitted.`];

  const theirs = reader.view(holder).evidence.header?.fingerprints;
  const differences: string[] = [];
  if (theirs?.job !== fingerprints?.job) differences.push('description');
  if (theirs?.code !== fingerprints?.code) differences.push('code');
  if (differences.length > 0) {
    const differ = differences.length > 1 ? 'differ' : 'differs';
    sentences.push(`Its ${differences.join(' and ')} ${differ} from today's; use another key to run this one.`);
  }

  const { state, done } = reader.status(holder);
  if (done && state !== 'completed') {
    const ended = state === 'failed' ? 'failed' : `ended as ${state}`;
    sentences.push(`That run ${ended}; \`sortie retry ${holder}\` runs it again.`);
  }
  return sentences.join(' ');
}

// The first release did not record which file a job came from. Its frozen code usually holds that file.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { hasCode, SortieError } from '../../core/errors.js';
import type { RunHeader } from '../../plan/records.js';
import { LINK } from '../../snapshot/packed-file.js';
import { contentOf, type FileSet } from '../../snapshot/unpack.js';
import { readJobFile } from '../../spec/formats/job-file.js';
import type { JobOrigin } from '../../spec/job.js';
import { hasCommand, haveSameCommand } from '../../spec/job-command.js';
import { nameOfFile } from '../../spec/resolve/pin.js';
import type { Job } from '../../spec/types.js';
import { frozenJobOf } from '../../state/evidence.js';
import type { CallOptions } from '../../state/options.js';
import type { RunView } from '../../state/view.js';
import { withCodeReader } from '../provenance/code-reader.js';
import { projectOf } from '../provenance/settings.js';
import { partOf } from './job-origin.js';
import { lastFrozenJob, nameOf } from './reruns.js';
import type { SubmitServices } from './services.js';

const LARGEST_JOB_FILE_BYTES = 1 << 20;

/** The one file of the frozen code that has the run's very command. `job` has this machine's paths. */
export async function findOrigin(
  services: SubmitServices,
  view: RunView,
  job: Job,
  { signal }: CallOptions,
): Promise<JobOrigin | undefined> {
  const header = view.evidence.header as RunHeader;
  const { root, start = '' } = projectOf(job);
  // An earlier sync may have brought the edited file without its command.
  const { code } = frozenJobOf(view.evidence, 1) ?? lastFrozenJob(view);
  const found = await withCodeReader({ signal }, async (reader) =>
    root === undefined ? [] : filesWithCommand(await reader.read({ services, run: header.id, code }), job, header),
  ).catch((error) => {
    if (!hasCode(error, 'not_found')) throw error;
    return [];
  });
  const named = found.filter((path) => nameOfFile(path) === header.name);
  const [path, other] = named.length > 0 ? named : found;
  if (root !== undefined && path !== undefined && other === undefined) {
    return { file: join(root, path), cwd: join(root, start), args: job.script?.args, command: 'file' };
  }
  const advice = `To take today's from a file: sortie retry ${header.id} FILE`;
  services.note(`${nameOf(view)} does not record which file it came from, so it keeps its command. ${advice}`);
  return undefined;
}

async function filesWithCommand(code: FileSet, job: Job, { pipeline, name }: RunHeader): Promise<string[]> {
  const script = job.script && Buffer.from(job.script.text);
  const found: string[] = [];
  for (const file of code.files.values()) {
    if (file.mode === LINK || file.size > LARGEST_JOB_FILE_BYTES) continue;
    if (file.size === script?.length && script.equals(contentOf(code, file))) {
      found.push(file.path);
    } else if (/\.ya?ml$/.test(file.path)) {
      const stated = await readFrozenFile(contentOf(code, file), basename(file.path));
      const part = stated && partOf(stated, pipeline && name);
      if (part && hasCommand(part) && haveSameCommand(part, job)) found.push(file.path);
    }
  }
  return found;
}

/** Undefined for YAML that is no job. */
async function readFrozenFile(content: Buffer, name: string): Promise<Job | undefined> {
  if (!content.includes('run') && !content.includes('script')) return undefined;
  const folder = mkdtempSync(join(tmpdir(), 'sortie-job-'));
  try {
    const path = join(folder, name);
    writeFileSync(path, content);
    const format = /^sortie\.ya?ml$/.test(name) ? 'sortie' : undefined;
    return (await readJobFile({ path, label: name, cwd: folder }, format)).job;
  } catch (error) {
    if (error instanceof SortieError) return undefined;
    throw error;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

import { posix } from 'node:path';
import type { Agent } from '../transport/agent.js';
import { someNames, toText } from './byte-paths.js';
import { type Failure, failuresError } from './failures.js';
import { IncompleteListing } from './incomplete-listing.js';
import type { WantedFile } from './listing.js';
import { explainLocalError } from './local.js';
import { directoryFor, PulledFolder } from './pulled-folder.js';
import type { RunFile } from './run-file.js';
import { type FileChoice, type RunToPull, runFiles } from './run-files.js';
import type { TransferServices } from './services.js';
import type { PullOptions, Transfer } from './types.js';

export async function listFiles(agent: Agent, run: RunToPull, choice: FileChoice): Promise<Transfer['files']> {
  const { files, gaps } = await runFiles(agent, run, choice);
  const listed = files.filter(staysInside).map(({ path, size }) => ({ path: toText(path), size }));
  if (gaps.length > 0) throw new IncompleteListing(listed, failuresError(gaps, '', 'listed'));
  return listed;
}

export async function pullFiles(
  services: TransferServices,
  run: RunToPull,
  options: PullOptions & FileChoice,
): Promise<Transfer> {
  const { files, gaps } = await filesToPull(services, run, options);
  if (files.length === 0 && gaps.length > 0) throw failuresError(gaps, '');
  try {
    if (files.length === 0) return { directory: directoryFor(run.id, options), files: [], unchanged: 0 };
    const { transfer, problem } = await new PulledFolder(services, run.id, options).update(files, gaps);
    if (problem) throw problem;
    return transfer;
  } catch (error) {
    return explainLocalError(error);
  }
}

export async function filesToPull(
  { agent, note }: TransferServices,
  run: RunToPull,
  choice: FileChoice,
): Promise<{ files: RunFile[]; gaps: Failure[] }> {
  const { files, gaps } = await runFiles(agent, run, choice);
  const outward = files.filter((file) => !staysInside(file)).map(({ path }) => path);
  if (outward.length > 0) note(`Left out links that lead out of the run's folder: ${someNames(outward)}.`);
  return { files: files.filter(staysInside), gaps };
}

function staysInside({ type, path, link }: WantedFile): boolean {
  if (type !== 'l') return true;
  // The name before such a `..` may itself be a link.
  const goesUpAfterName = /(^|\/)(?!\.\.\/)[^/]+\/+\.\.(\/|$)/.test(link);
  const leavesFolder = /^\.\.(\/|$)/.test(posix.join(posix.dirname(path), link));
  return !link.startsWith('/') && !goesUpAfterName && !leavesFolder;
}

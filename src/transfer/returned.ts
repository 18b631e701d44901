// Fetching what tasks have left in their run's `returned` folder, as files named TASK.RANK.
import { runFileNames, runFolder } from '../protocol/store.js';
import { toBytes } from './byte-paths.js';
import { failuresError } from './failures.js';
import { isMissing, listTree } from './listing.js';
import { explainLocalError } from './local.js';
import { receive } from './receive.js';
import type { TransferServices } from './services.js';
import type { TransferOptions } from './types.js';

/** Puts these tasks' files into the existing local folder `to`. A task that left none is no error. */
export async function fetchReturned(
  services: TransferServices,
  { id, store }: { id: string; store: string },
  { tasks, to, ...options }: TransferOptions & { tasks: readonly number[]; to: string },
): Promise<void> {
  const path = `${store}/${runFolder(id)}/${runFileNames.returned}`;
  const { base, entries, gaps } = await listTree(services.agent, { path }, options.signal);
  const wanted = new Set(tasks.map(String));
  const files = entries
    .filter((entry) => entry.type === 'f' && wanted.has(/^(\d+)\.\d+$/.exec(entry.path)?.[1] ?? ''))
    .map((entry) => ({ ...entry, source: `${base}/${entry.path}` }));
  const policy = { isCurrent: () => false, mayReplace: () => true };
  const { failures } = await receive(services, files, toBytes(to), policy, options).catch(explainLocalError);
  const problems = [...gaps.filter((gap) => !isMissing(gap)), ...failures];
  if (problems.length > 0) throw failuresError(problems, '');
}

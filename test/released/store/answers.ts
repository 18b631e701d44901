import { join } from 'node:path';
import { treeOf } from '../../support/trees.js';
import type { User } from '../../support/user.js';

/** What the user's CLI says about each run of a restored store. */
export async function readAnswers(user: User) {
  const listed = await user.json(['ls', '--all']);
  const list = listed.filter(({ kind }) => kind !== 'foreign');
  const ids = list.flatMap((run) => [run, ...Object.values(run.jobs ?? {})]).map(({ id }) => id);
  const statuses = await user.json(['status', ...ids]);

  const runs = {};
  for (const status of statuses) runs[status.name] = { status, ...(await readRun(user, status)) };
  const exitCodesOfWait = {};
  for (const { id, state } of statuses) exitCodesOfWait[state] ??= (await user.sortie(['wait', id])).code;
  return { list, runs, exitCodesOfWait, results: await user.json(['results', 'plain', 'sweep', 'pipeline']) };
}

async function readRun(user: User, { id, kind, attempt }) {
  const [logs, { files }] = await Promise.all([user.sortie(['logs', id]), user.json(['pull', id])]);
  const hasEarlierAttempt = kind === 'job' && attempt > 1;
  return {
    logs: logs.stdout,
    logsOfFirstAttempt: hasEarlierAttempt ? (await user.sortie(['logs', id, '--attempt', '1'])).stdout : null,
    pulled: pulledFiles(user, id, files),
  };
}

/** Each file's hash, or a link's target. */
function pulledFiles(user: User, id: string, files) {
  const tree = files.length > 0 ? treeOf(join(user.project, id)) : {};
  return Object.fromEntries(files.map(({ path }) => [path, tree[path]]).sort());
}

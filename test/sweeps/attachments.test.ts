// What the Python package's futures need of the library: attached inputs, task changes and returned files.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { RunHandle } from '../../src/api/run.js';
import type { AttachOptions } from '../../src/runs/submit/index.js';
import type { TaskChange } from '../../src/runs/task-changes.js';
import { sharedCluster } from '../support/cluster.js';
import { newUser, type User } from '../support/user.js';

const lab = await sharedCluster();
const RETURN_INPUT = 'cp "$SORTIE_RUN_FOLDER/attached/in/put" "$SORTIE_RUN_FOLDER/returned/$((SORTIE_TASK)).0"';

function attaching(user: User, content: string): AttachOptions {
  writeFileSync(join(user.home, 'input'), content);
  return { cwd: user.project, attach: { 'in/put': join(user.home, 'input') } };
}

async function endsOf(run: RunHandle) {
  const ends: TaskChange[] = [];
  for await (const changes of run.watchTasks()) ends.push(...changes.filter(({ done }) => done));
  return ends.sort((a, b) => a.index - b.index);
}

describe.concurrent('attached files', () => {
  test('reach every task outside its folder and the size limit, and each task ends once', async () => {
    const user = await newUser(lab);
    const cluster = await user.connect();
    const options = { ...attaching(user, 'x'.repeat(5000)), maxUploadBytes: 1000 };
    const job = { sweep: { n: [0, 1, 2] }, run: `${RETURN_INPUT}; echo "[$(ls -A)]"; exit $((n == 1))` };
    const run = (await cluster.submit(job, options)) as RunHandle;
    const expected = [
      { index: 0, state: 'completed', attempt: 1, ranks: 1 },
      { index: 1, state: 'failed', lastLines: ['[]'] },
      { index: 2, state: 'completed' },
    ];
    expect(await endsOf(run)).toMatchObject(expected);
    await cluster.close();

    const later = (await (await user.connect()).get(run.id)) as RunHandle;
    expect(await endsOf(later)).toMatchObject(expected);
    const to = join(user.home, 'returned');
    mkdirSync(to);
    await later.fetchReturned({ tasks: [1, 2, 7], to });
    expect(readdirSync(to)).toEqual(['1.0', '2.0']);
    expect(readFileSync(join(to, '2.0'), 'utf8')).toHaveLength(5000);
  });

  test('serve a remote workdir, and are still there for a retry', async () => {
    const user = await newUser(lab);
    const job = { workdir: { remote: lab.home }, run: `${RETURN_INPUT}; test $SORTIE_ATTEMPT = 2` };
    const run = (await (await user.connect()).submit(job, attaching(user, 'again'))) as RunHandle;
    expect(await endsOf(run)).toMatchObject([{ index: 0, state: 'failed' }]);
    await run.retry();
    expect(await endsOf(run)).toMatchObject([{ index: 0, state: 'completed', attempt: 2 }]);
    await run.fetchReturned({ tasks: [0], to: user.project });
    expect(readFileSync(join(user.project, '0.0'), 'utf8')).toBe('again');
  });
});

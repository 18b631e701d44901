import { afterEach, expect, test, vi } from 'vitest';
import { planRun } from '../../src/plan/plan-run.js';
import { resolveCluster } from '../../src/spec/config.js';
import { specOfText } from '../spec/folder.js';

afterEach(() => vi.unstubAllEnvs());

async function plan(jobFile) {
  const job = await specOfText(jobFile);
  const input = {
    header: { id: 'demo-aaaaaa', kind: 'job' },
    submissionNumber: 1,
    firstAttempt: 1,
    job,
    frozen: { job: job.source, code: { id: 'none', packs: [], dead: [] }, links: {} },
    needs: [],
    secrets: {},
  };
  const limits = { maxArraySize: 1001, chunkSize: 1001 };
  const context = { cluster: await resolveCluster('lab', {}), limits, quirks: {}, programId: 'p', chunksOf() {} };
  return planRun(input, job, context).files['plan.1'].split('\n');
}

test('a plan asks for a trace only under SORTIE_DEBUG', async () => {
  vi.stubEnv('SORTIE_DEBUG', '0');
  expect(await plan('run: x')).not.toContain('debug 1');
  vi.stubEnv('SORTIE_DEBUG', '1');
  expect(await plan('run: x')).toContain('debug 1');
});

test("each role's lines carry its position", async () => {
  const lines = await plan('{run: [watch, it], groups: {server: {run: serve, port: 80, nodes: 2}}}');
  expect(lines.filter((line) => line.startsWith('role '))).toEqual(['role server', 'role controller']);
  expect(lines).toEqual(
    expect.arrayContaining(['0.text serve', '0.port 80', '0.count 2', '1.word watch', '1.word it', '1.controller 1']),
  );
});

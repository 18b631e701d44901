import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { exportedJob } from '../../src/runs/provenance/export-job.js';
import { KnownSecrets, looksSecret } from '../../src/runs/provenance/secrets.js';

test.for([
  ['HF_TOKEN', 'abcdefgh', true],
  ['WANDB_KEY', '0123456789abcdef0123', true],
  ['DATABASE', 'postgres://me:word@db/x', true],
  ['ANY', `hf_${'a'.repeat(34)}`, true],
  ['MAX_TOKENS', '1000000', false],
  ['EOS_TOKEN', '<|endoftext|>', false],
  ['SORT_KEY', 'validation_accuracy', false],
  ['GOOGLE_APPLICATION_CREDENTIALS', '/home/me/key.json', false],
] as const)('%s=%s looks like a secret: %s', ([name, value, isSecret]) => {
  expect(looksSecret(name, value)).toBe(isSecret);
});

test('a secret is found wherever its chunks are cut', async () => {
  const secrets = new KnownSecrets();
  secrets.add('pässword');
  const bytes = Buffer.from('a pässword\nb pässword');
  for (let cut = 0; cut <= bytes.length; cut++) {
    const chunks = [bytes.subarray(0, cut), bytes.subarray(cut)];
    expect(`${await buffer(secrets.redactStream(Readable.from(chunks)))}`).toBe('a REDACTED\nb REDACTED');
    const firstLine = [bytes.subarray(0, Math.min(cut, 11)), bytes.subarray(Math.min(cut, 11), 11)];
    expect(firstLine.some(secrets.finder())).toBe(true);
  }
});

test('the job of an export names the images that it lacks, and finds a Dockerfile in its code', () => {
  const leftOut: string[] = [];
  const image = { dockerfile: '/project/docker/Dockerfile', args: { API_KEY: 'abcdefgh', V: '1' } };
  const groups = { a: { image: 'docker://python:3.12' }, b: { image: '/elsewhere/tools.sif' } };
  const code = { folder: 'code', paths: ['docker/Dockerfile'], ignored: [] };
  const stored = { workdir: { local: '/project', start: '' }, account: 'mine', image, groups };
  expect(exportedJob(stored, { code, siblings: [], leaveOut: (text) => leftOut.push(text) })).toEqual({
    workdir: 'code',
    image: { dockerfile: './code/docker/Dockerfile', context: './code/docker', args: { V: '1' } },
    groups,
  });
  for (const name of ['account', 'Dockerfile', 'API_KEY', 'python:3.12', 'tools.sif'])
    expect(`${leftOut}`).toContain(name);
});

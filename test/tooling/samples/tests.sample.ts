// Fails on purpose, for report.test.ts.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { cleanUpLater } from '../../support/cleanup.js';
import { logFolder } from './log-folder.js';

const cluster = logFolder();

test('passes', () => {
  const earlier = logFolder();
  earlier.log('sshd.log', 'logged by an earlier cluster');
  earlier.remove();
  expect(1).toBe(1);
});

test('fails', () => {
  cluster.log('slurmctld.log', `${'an old line\n'.repeat(500)}logged before the failure`);
  cleanUpLater('test', async () => cluster.log('slurmctld.log', 'logged by the cleanup'));
  expect('apples').toBe('pears');
});

test('fails after its own cluster has stopped', () => {
  const own = logFolder();
  own.log('slurmd-cpu01.log', 'logged by the stopped cluster');
  own.remove();
  throw new Error('too late');
});

describe('a group', () => {
  beforeAll(() => {
    cluster.log('sshd.log', 'logged in the hook');
    throw new Error('the hook broke');
  });
  test('never runs', () => expect(1).toBe(1));
});

afterAll(() => cluster.remove());

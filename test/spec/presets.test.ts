import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { resolveCluster } from '../../src/spec/config.js';
import { PRESETS } from '../../src/spec/presets.js';
import { repository } from '../support/repository.js';
import { folderWith, specOf } from './folder.js';

test('every file in presets/ is a preset', () => {
  const files = Object.keys(PRESETS).map((name) => `${name}.json`);
  expect(readdirSync(join(repository, 'src/spec/presets')).sort()).toEqual(files.sort());
});

test.each(Object.entries(PRESETS))('%s is a valid config, under which a job resolves', async (preset, file) => {
  expect(['config', 'sources', 'replacedBy']).toEqual(expect.arrayContaining(Object.keys(file)));
  if (file.replacedBy) expect(PRESETS).toHaveProperty(file.replacedBy);
  const { ssh } = await resolveCluster('site', { preset, ssh: { user: 'me' } });
  expect(ssh.host).toContain(preset);
  const job = await specOf({ cwd: folderWith(), args: ['true'], flags: { gpus: 1 } }, { cluster: { preset } });
  expect(job.gpus).toEqual([{ count: 1 }]);
});

test.each([
  ['beluga', ['rorqual']],
  ['cedar', ['fir']],
  ['graham', ['nibi']],
  ['fir', []],
])('a job under %s gets notes that name %j', async (preset, successors) => {
  const notes = [];
  await specOf({ cwd: folderWith(), args: ['true'], onNote: (note) => notes.push(note) }, { cluster: { preset } });
  expect(notes).toEqual(successors.map((name) => expect.stringMatching(`retired.*preset ${name}`)));
});

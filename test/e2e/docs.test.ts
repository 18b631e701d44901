// Runs each page's examples in order: a block with a title is written as that file, and an `sh` block is run.
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { cli, repository } from '../support/repository.js';
import { newUser } from '../support/user.js';

const lab = await sharedCluster();
const read = (page) => readFileSync(join(repository, page), 'utf8');

const pages = [
  'guide',
  'data',
  'in-place',
  'sweeps',
  'results',
  'workers',
  'growing-sweeps',
  'task-resources',
  'experiments',
  'status',
  'library',
  'scripting',
];

test.concurrent.for(pages)('the examples of docs/%s.md work', async (page) => {
  const user = await newUser(lab);
  const [modules, programs] = ['node_modules', 'bin'].map((name) => join(dirname(user.project), name));
  for (const folder of [modules, programs]) mkdirSync(folder);
  symlinkSync(repository, join(modules, 'sortie'));
  symlinkSync(cli, join(programs, 'sortie'));
  const options = { cwd: user.project, env: { ...user.env, PATH: `${programs}:${user.env.PATH}` } };
  const blocks = [...read(`docs/${page}.md`).matchAll(/^```(\w+)(?: title="(.*?)")?\n(.*?)^```/gms)];
  expect(blocks.some(([, language]) => language === 'sh')).toBe(true);
  for (const [, language, title, text] of blocks) {
    if (title) user.write({ [title]: text });
    if (language !== 'sh') continue;
    const { code, stderr } = await runProcess('bash', ['-ec', text], options);
    expect(code, `${text}\n${stderr}`).toBe(0);
  }
});
